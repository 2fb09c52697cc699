habits:
  - ignore nulls inside
  - using keeps columns in place
  - values count from zero

reads:
  a:real / b:real|exact: cast(ieee_quotient(a, cast(b as real)) as real)
  a:exact / b:real: cast(ieee_quotient(cast(a as real), b) as real)
  a:number / b:nonzero: float_quotient(a, b)
  a:number / nullif(b:number, 0): float_quotient(a, nullif(b, 0))
  a:number / b:number: ieee_quotient(a, b)
  a:number ^ b:number: power(a, b)
  sign(a:number): sign(a)
  "[floor|ceil|ceiling](a:whole)": cast(a as double)
  round(a:float): round_half_away(a)
  round(a:double, b:positive): round_binary(a, b)
  round(a:real, b:positive): cast(round_binary(cast(a as double), b) as real)
  round(a:double, b:whole): round_scaled(a, b)
  trunc(a:number): toward_zero(a)
  log(a:number): log10(a)
  cast(a:float as integer): round_half_even(a)
  cast(a:float as decimal): shortest_decimal(round_scaled(cast(a as double), e))
  cast(a:text as integer): round_exact(cast(a as decimal(38, 10)), 0)
  cast(a:double as text): python_text(a)
  cast(a:timestamp as text): timestamp_text(a)
  cast(a:timestamptz as text): timestamptz_text(a)
  try_cast(a:text as integer): case when is_number(a) then round_exact(cast(a as decimal(38, 10)), 0) end
  try_cast(a:text as double): case when is_number(a) then a end
  try_cast(a:text as decimal): case when is_number(a) then a end
  greatest(a:any...): greatest_of(a)
  least(a:any...): least_of(a)

  "[substring|substr](a:text, b:positive, c:positive)": slice(a, b, c)
  "[substring|substr](a:text, b:whole, c:whole)": overlap(a, case when b < 0 then length(a) + b + 1 else b end + case when c < 0 then c else 0 end, abs(c))
  "[substring|substr](a:text, b:whole)": rest(a, case when b < 0 then length(a) + b + 1 else b end)
  left(a:text, b:positive): slice(a, 1, b)
  left(a:text, b:whole): slice(a, 1, at_least(case when b < 0 then length(a) + b else b end, 0))
  right(a:text, b:positive): last_characters(a, b)
  right(a:text, b:whole): case when b < 0 then rest(a, 1 - b) else last_characters(a, b) end
  "[strpos|instr](a:text, b:text)": position_in(a, b)
  len(a:text): length(a)
  # Every kind of space goes, though not a tab.
  "[|l|r]trim(a:text)": "$1strip(a, ' \u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000')"
  contains(a:text, b:text): position_in(a, b) > 0
  "[starts_with|ends_with](a:text, b:text)": $1(a, b)
  concat(a:text|number|moment|boolean|uuid...): joined_present(a)
  concat_ws(a:text, b:text|number|moment|boolean|uuid...): separated(a, b)
  regexp_matches(a:text, b:text): matches(a, pattern(b))
  regexp_replace(a:text, b:text, c:text): replace_first_match(a, pattern(b, 'used'), plain_text(c))
  regexp_replace(a:text, b:text, c:text, 'g'): replace_matches(a, pattern(b, 'used'), plain_text(c))
  regexp_extract(a:text, b:text): unless_null(coalesce(first_match(a, pattern(b, 'extracted')), ''), a)
  "[json_extract_string|json_extract_path_text](a:json|text, b:text)": json_text_at(a, json_path(b))
  "[str_split|split|string_to_array](a:text, b:text)": split(a, b)

  extract([year|quarter|month|week|day|hour|minute|second|dow|isodow|doy|isoyear] from a:moment): cast($1(a) as bigint)
  "[date_part|datepart]('[year|quarter|month|week|day|hour|minute|second|dow|isodow|doy|isoyear]', a:moment)": cast($2(a) as bigint)
  "[year|quarter|month|week|day|hour|minute|second|isodow|isoyear](a:moment)": cast($1(a) as bigint)
  dayofweek(a:moment): cast(dow(a) as bigint)
  dayofyear(a:moment): cast(doy(a) as bigint)
  dayofmonth(a:moment): cast(day(a) as bigint)
  weekofyear(a:moment): cast(week(a) as bigint)
  extract(epoch from a:moment): float_quotient(epoch_micros(a), 1000000)
  date_part('epoch', a:moment): float_quotient(epoch_micros(a), 1000000)
  epoch(a:moment): float_quotient(epoch_micros(a), 1000000)
  extract(epoch from a:interval): interval_seconds(a)
  date_part('epoch', a:interval): interval_seconds(a)
  extract([day|hour|minute] from a:interval): interval_$1(a)
  date_part('[day|hour|minute]', a:interval): interval_$1(a)
  dayname(a:moment): day_name(a)
  monthname(a:moment): month_name(a)
  last_day(a:moment): month_end(a)
  date_trunc('[year|quarter|month|week|day|hour|minute|second]', a:date): trunc_$1(cast(a as timestamp))
  "[date_diff|datediff]('[year|quarter|month|day|hour|minute|second|millisecond|microsecond]', a:date|timestamp, b:date|timestamp)": crossed_$2(a, b)
  "[date_diff|datediff]('week', a:date|timestamp, b:date|timestamp)": whole_quotient(crossed_day(a, b), 7)
  a:date - b:date: cast(days_between(a, b) as bigint)
  a:moment - b:moment: difference(alike(a, b))
  date_add(a:moment, b:interval|whole): a + b
  weekday(a:moment): cast(dow(a) as bigint)
  date(a:text|moment): cast(a as date)
  "[now|get_current_timestamp]()": now()
  today(): today()
  localtimestamp: cast(now() as timestamp)
  a:timestamptz at time zone b:text: local_time(a, zone(b))
  a:timestamp at time zone b:text: instant(a, zone(b))
  timezone(b:text, a:timestamptz): local_time(a, zone(b))
  timezone(b:text, a:timestamp): instant(a, zone(b))
  to_timestamp(a:number): from_epoch_micros(cast(round_half_even(cast(a as double) * 1000000) as bigint))
  strftime(a:moment, b:text): formatted(a, b)
  strptime(a:text, b:text): parsed(a, b)

  generate_series(a:whole, b:whole): series(cast(a as bigint), b, 1)
  generate_series(a:moment, b:moment, c:interval): time_series(alike(cast(a as timestamp), b), c)
  range(a:whole): series(cast(0 as bigint), a - 1, 1)
  range(a:whole, b:whole): series(cast(a as bigint), b - 1, 1)
  "[list_extract|list_element|array_extract](a:array, b:whole)": element(a, case when b < 0 then array_length(a) + b + 1 else b end)
  "[len|length](a:array)": array_length(a)
  uuid(): random_uuid()

  avg(a:number): mean(a)
  stddev(a:number): stddev_samp(a)
  variance(a:number): var_samp(a)
  count_if(a:boolean): total(cast(a as integer))
  median(a:whole|double): percentile(a, 0.5)
  "[percentile_cont|quantile_cont](a:whole|double, b:number)": percentile(a, b)
  "[string_agg|listagg|group_concat](a:text|number|moment|boolean, b:text)": string_agg(printed(a), b)
  "[string_agg|listagg|group_concat](a:text|number|moment|boolean)": string_agg(printed(a), ',')
  list(a:any): array_agg(a)

writes:
  whole_quotient: a // b
  round_half_away: round(a)
  round_binary: round(a, b)
  round_half_even: round_even(a, 0)
  fifteen_digits: cast(printf('%.15g', a) as decimal(38, 18))
  six_digits: cast(printf('%.6g', a) as double)
  "[greatest|least]": $1(a)
  "[l|r]strip": $1trim(a, b)
  strip: trim(a, b)
  "[lpad|rpad]": $1(a, cast(b as integer), c)
  concat_ws: concat_ws(a, b)
  code_point: ascii(a)
  hash_number: cast('0x' || left(md5(a), 15) as bigint)
  matches: regexp_matches(a, b)
  replace_matches: regexp_replace(a, b, c, 'g')
  replace_first_match: regexp_replace(a, b, c)
  first_match: nullif(regexp_extract(a, b), '')
  "[timestamp|timestamptz|python]_text": cast(a as varchar)
  bare_float_text: >-
    case when isnan(a) then 'NaN' when abs(a) >= 1e15 and abs(a) < 1e16 then error('this number prints differently here')
    else replace(regexp_replace(cast(a as varchar), '\.0$', ''), 'inf', 'Infinity') end
  random_uuid: gen_random_uuid()
  "[isodow|doy|isoyear|week]": cast(extract($1 from a) as integer)
  "[month|day]s": to_$1s(cast(a as integer))
  "[second|microsecond]s": to_$1s(a)
  add_days(date, whole): a + cast(b as integer)
  difference: a - b
  interval_seconds: epoch(a)
  "interval_[day|hour|minute]": cast(extract($1 from a) as integer)
  days_between: cast(a - b as integer)
  epoch_micros: epoch_us(a)
  from_epoch_micros: make_timestamptz(a)
  "[local_time|instant]": timezone(b, a)
  parse_time: strptime(a, b)
  day_name: dayname(a)
  month_name: monthname(a)
  array_of: list_value(a)
  element: case when b > 0 then list_extract(a, b) end
  array_length: array_length(a)
  each: unnest(a)
  "[series|time_series]": generate_series(a, b, c)
  split: string_split(a, b)
  join_elements: array_to_string(a, b)
  json_member: json_extract(a, b)
  json_text: json_extract_string(a, b)
  all_true: bool_and{a}
  any_true: bool_or{a}
  percentile: quantile_cont{cast(a as double), b}
  string_agg: string_agg{a, b}
  array_agg: array_agg{a}

clock:
  today(): date
  get_current_timestamp(): timestamptz
  transaction_timestamp(): timestamptz
  current_localtimestamp(): timestamp

time_formats:
  "%Y": year_digits(a)
  "%m": month_digits(a)
  "%d": day_digits(a)
  "%H": hour_digits(a)
  "%M": minute_digits(a)
  "%S": second_digits(a)
  "%y": padded(remainder(year(a), 100), 2)
  "%G": padded(isoyear(a), 4)
  "%-m": cast(month(a) as text)
  "%-d": cast(day(a) as text)
  "%j": padded(doy(a), 3)
  "%w": padded(dow(a), 1)
  "%u": padded(isodow(a), 1)
  "%V": padded(week(a), 2)
  "%U": padded(whole_quotient(doy(a) + 6 - dow(a), 7), 2)
  "%W": padded(whole_quotient(doy(a) + 7 - isodow(a), 7), 2)
  "%I": padded(hour_of_twelve(a), 2)
  "%p": half_of_day(a)
  "%g": padded(whole_quotient(microsecond(a), 1000), 3)
  "%f": padded(microsecond(a), 6)
  "%B": month_name(a)
  "%b": slice(month_name(a), 1, 3)
  "%A": day_name(a)
  "%a": slice(day_name(a), 1, 3)
