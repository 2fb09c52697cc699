# With ANSI mode off, as the adapter sets it: a bad cast and a division by zero give NULL.
habits:
  - quoted literals stay text
  - ignore nulls after
  - within group

reads:
  a:float|whole / b:float|whole: float_quotient(a, nullif(b, 0))
  a:float / b:decimal: float_quotient(a, nullif(b, 0))
  a:decimal / b:float: float_quotient(a, nullif(b, 0))
  a:exact / b:exact: "! its scale depends on precisions that are not known here; cast an operand to double"
  a:whole div b:whole: whole_quotient(cast(a as bigint), nullif(b, 0))
  div(a:whole, b:whole): whole_quotient(cast(a as bigint), nullif(b, 0))
  a:exact % b:exact: remainder(a, nullif(b, 0))
  mod(a:exact, b:exact): remainder(a, nullif(b, 0))
  a:real [+|-|*] b:decimal: cast(a as double) $1 b
  a:decimal [+|-|*] b:real: a $1 cast(b as double)
  sign(a:number): cast(sign(a) as double)
  "[floor|ceil](a:float)": cast($1(a) as bigint)
  round(a:float): round_half_away(a)
  round(a:double, b:whole): cast(round_exact(shortest_decimal(a), b) as double)
  bround(a:float): round_half_even(a)
  sqrt(a:number): case when a >= 0 then sqrt(a) when a < 0 then cast('NaN' as double) end
  "[ln|log](a:number)": case when a > 0 then ln(a) end
  log10(a:number): case when a > 0 then log10(a) end
  rand(): random()
  cast(a:number as integer): toward_zero(a)
  cast(a:float as decimal): shortest_decimal(cast(a as double))
  cast(a:text as integer): case when matches(a, '^ *[+-]?[0-9]+([.][0-9]*)? *$') then toward_zero(cast(a as decimal(38, 10))) end
  try_cast(a:text as integer): case when matches(a, '^ *[+-]?[0-9]+ *$') then a end
  "[cast|try_cast](a:text as [double|decimal])": case when is_number(a) then a end
  cast(a:timestamp|timestamptz as string): timestamp_text(cast(a as timestamp))
  nvl(a:any, b:any): coalesce(a, b)
  greatest(a:any...): greatest_of(a)
  least(a:any...): least_of(a)

  "[substring|substr](a:text, b:positive, c:positive)": slice(a, b, c)
  "[substring|substr](a:text, b:whole, c:whole)": overlap(a, case when b < 0 then length(a) + b + 1 else at_least(b, 1) end, c)
  "[substring|substr](a:text, b:whole)": rest(a, case when b < 0 then length(a) + b + 1 else b end)
  left(a:text, b:whole): slice(a, 1, at_least(b, 0))
  right(a:text, b:whole): last_characters(a, b)
  instr(a:text, b:text): position_in(a, b)
  locate(b:text, a:text): position_in(a, b)
  len(a:text): length(a)
  contains(a:text, b:text): position_in(a, b) > 0
  "[starts|ends]with(a:text, b:text)": $1_with(a, b)
  "[lpad|rpad](a:text, b:whole)": $1(a, b, ' ')
  concat(a:text|number|moment|boolean...): joined(a)
  concat_ws(a:text, b:text|number|moment|boolean...): separated(a, b)
  a:text ilike b:text: like_backslash(lower(a), lower(b))
  a:text rlike b:text: matches(a, pattern(b))
  regexp_like(a:text, b:text): matches(a, pattern(b))
  regexp_replace(a:text, b:text, c:text): replace_matches(a, pattern(b, 'used'), plain_text(c))
  regexp_substr(a:text, b:text): first_match(a, pattern(b, 'extracted'))
  split(a:text, b:text): split(a, plain_text(b))
  get_json_object(a:text, b:text): json_text_at(a, json_path(b))
  size(a:array): coalesce(array_length(a), -1)
  uuid(): cast(random_uuid() as text)

  extract([year|quarter|month|week|day|hour|minute|doy] from a:moment): $1(a)
  date_part('[year|quarter|month|week|day|hour|minute|doy]', a:moment): $1(a)
  extract(dow from a:moment): dow(a) + 1
  date_part('dow', a:moment): dow(a) + 1
  extract(second from a:moment): seconds_of_minute(a)
  date_part('second', a:moment): seconds_of_minute(a)
  "[year|quarter|month|day|hour|minute|second](a:moment)": $1(a)
  dayofmonth(a:moment): day(a)
  dayofweek(a:moment): dow(a) + 1
  weekday(a:moment): isodow(a) - 1
  dayofyear(a:moment): doy(a)
  weekofyear(a:moment): week(a)
  dayname(a:moment): slice(day_name(a), 1, 3)
  monthname(a:moment): slice(month_name(a), 1, 3)
  last_day(a:moment): month_end(a)
  date_trunc('[year|quarter|month|week|day|hour|minute|second]', a:moment): trunc_$1(cast(a as timestamptz))
  trunc(a:moment, '[year|quarter|month|week]'): trunc_$1(cast(a as date))
  a:date + b:days: shifted(a, b)
  a:date - b:days: shifted(a, scaled(b, -1))
  a:date + b:interval: shifted(cast(a as timestamptz), b)
  a:date - b:interval: shifted(cast(a as timestamptz), scaled(b, -1))
  a:moment - b:moment: "! its intervals are of types that others lack"
  date_add(a:moment, b:whole): add_days(cast(a as date), b)
  date_sub(a:moment, b:whole): add_days(cast(a as date), -b)
  add_months(a:moment, b:whole): add_months(cast(a as date), b)
  "[datediff|date_diff](a:moment, b:moment)": days_between(cast(a as date), cast(b as date))
  "[timestampadd|dateadd]([year|quarter|month|week|day|hour|minute|second|millisecond|microsecond], b:whole, a:date)": cast(a as timestamptz) + span('$2', b)
  "[timestampadd|dateadd]([year|quarter|month|week|day|hour|minute|second|millisecond|microsecond], b:whole, a:moment)": a + span('$2', b)
  timestampdiff([day|hour|minute|second], a:moment, b:moment): elapsed_$1(cast(a as timestamp), cast(b as timestamp))
  "[date|to_date](a:text|moment)": cast(a as date)
  to_timestamp(a:text|moment): cast(a as timestamptz)
  to_date(a:text, b:text): cast(parsed(a, b) as date)
  to_timestamp(a:text, b:text): cast(parsed(a, b) as timestamptz)
  date_format(a:moment, b:text): formatted(a, b)
  now(): now()
  unix_timestamp(a:timestamptz): whole_quotient(epoch_micros(trunc_second(a)), 1000000)
  timestamp_seconds(a:whole): from_epoch_micros(cast(a as bigint) * 1000000)
  convert_timezone(b:text, c:text, a:timestamp): local_time(instant(a, zone(b)), zone(c))

  avg(a:decimal): with_places(settled(exact_mean(a)), more_places(a, 4, 38))
  avg(a:number): mean(a)
  count_if(a:boolean): count(case when a then 1 end)
  stddev(a:number): stddev_samp(a)
  variance(a:number): var_samp(a)
  median(a:number): percentile(a, 0.5)
  percentile_cont(a:number, b:number): percentile(a, b)
  string_agg(a:text, b:text): string_agg(a, b)

writes:
  whole_quotient: a div b
  round_half_away: round(a)
  round_half_even: bround(a)
  "[floor|ceil](float)": cast($1(a) as double)
  shortest_decimal: cast(a as decimal(38, 18))
  fifteen_digits: cast(format_string('%.15g', a) as decimal(38, 18))
  six_digits: cast(format_string('%.6g', a) as double)
  "[greatest|least]": $1(a)
  strip: trim(both b from a)
  lstrip: trim(leading b from a)
  rstrip: trim(trailing b from a)
  concat_ws: concat_ws(a, b)
  code_point: ascii(a)
  hash_number: cast(conv(left(md5(a), 15), 16, 10) as bigint)
  like_plain: a like replace(b, '\\', '\\\\')
  like_backslash: a like b
  matches: a rlike b
  replace_matches: regexp_replace(a, b, c)
  first_match: regexp_substr(a, b)
  timestamp_text: cast(a as string)
  timestamptz_text: cast(a as string) || date_format(a, 'x')
  now: current_timestamp()
  week: weekofyear(a)
  isodow: weekday(a) + 1
  doy: dayofyear(a)
  "[year|quarter|month|week|day|hour|minute|second]_start(timestamp)": cast(date_trunc('$1', a) as timestamp_ntz)
  "add_[month|day|second|microsecond]s(timestamp|timestamptz, whole)": timestampadd($1, b, a)
  add_days(date, whole): date_add(a, cast(b as int))
  add_interval: "!"
  days_between: datediff(a, b)
  epoch_micros(timestamptz): unix_micros(a)
  epoch_micros(timestamp): timestampdiff(microsecond, cast('1970-01-01' as timestamp_ntz), a)
  from_epoch_micros: timestamp_micros(a)
  local_time: convert_timezone('UTC', b, timestampadd(microsecond, unix_micros(a), cast('1970-01-01' as timestamp_ntz)))
  instant: timestamp_micros(timestampdiff(microsecond, cast('1970-01-01' as timestamp_ntz), convert_timezone(b, 'UTC', a)))
  parse_time: to_timestamp_ntz(a, b)
  array_of: array(a)
  element: case when b > 0 then try_element_at(a, cast(b as int)) end
  array_length: array_size(a)
  each: explode(a)
  series: case when (b - a) * c < 0 then array() else sequence(a, b, c) end
  split: split(a, concat('\\Q', b, '\\E'))
  join_elements: array_join(a, b)
  all_true: bool_and{a}
  any_true: bool_or{a}
  percentile: percentile{cast(a as double), b}
  string_agg: listagg{a, b}

clock:
  curdate(): date
  localtimestamp(): timestamp

time_formats:
  yyyy: year_digits(a)
  MM: month_digits(a)
  dd: day_digits(a)
  HH: hour_digits(a)
  mm: minute_digits(a)
  ss: second_digits(a)
  yy: padded(remainder(year(a), 100), 2)
  Q: padded(quarter(a), 1)
  M: cast(month(a) as text)
  d: cast(day(a) as text)
  D: cast(doy(a) as text)
  hh: padded(hour_of_twelve(a), 2)
  a: half_of_day(a)
  SSS: padded(whole_quotient(microsecond(a), 1000), 3)
  SSSSSS: padded(microsecond(a), 6)
  MMMM: month_name(a)
  MMM: slice(month_name(a), 1, 3)
  EEEE: day_name(a)
  EEE: slice(day_name(a), 1, 3)
