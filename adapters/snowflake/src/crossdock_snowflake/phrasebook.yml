# Written from the manual, for default session parameters: weeks start on Monday.
habits:
  - integers are decimals
  - ignore nulls after
  - within group
  - value functions see the whole partition
  - exponents are exact

reads:
  a:float / b:number: float_quotient(a, b)
  a:number / b:float: float_quotient(a, b)
  a:exact / b:exact: with_places(settled(exact_quotient(a, b)), more_places(a, 6, 12))
  div0(a:exact, b:exact): case when b = 0 then 0 else with_places(settled(exact_quotient(a, nullif(b, 0))), more_places(a, 6, 12)) end
  div0(a:number, b:number): case when b = 0 then 0 else float_quotient(a, b) end
  round(a:float): round_half_away(a)
  round(a:float, b:whole): round_scaled(cast(a as double), b)
  sign(a:number): sign(a)
  "[trunc|truncate](a:number)": toward_zero(a)
  square(a:number): power(a, 2)
  cast(a:float|text as decimal): settled(as_quotient(a))
  cast(a:float|text as integer): round_exact(settled(as_quotient(a)), 0)
  try_cast(a:text as integer): case when is_number(a) then round_exact(cast(a as decimal(38, 10)), 0) end
  try_cast(a:text as [double|decimal]): case when is_number(a) then a end
  iff(a:boolean, b:any, c:any): case when a then b else c end
  nvl(a:any, b:any): coalesce(a, b)
  nvl2(a:any, b:any, c:any): case when a is not null then b else c end
  zeroifnull(a:number): coalesce(a, 0)
  nullifzero(a:number): nullif(a, 0)
  equal_null(a:any, b:any): a is not distinct from b
  "[greatest|least](a:any...)": unless_null($1_of(a), a)
  "[greatest|least]_ignore_nulls(a:any...)": $1_of(a)

  "[substring|substr](a:text, b:positive, c:positive)": slice(a, b, c)
  "[substring|substr](a:text, b:positive)": rest(a, b)

  len(a:text): length(a)
  "[charindex|position](b:text, a:text)": position_in(a, b)
  contains(a:text, b:text): position_in(a, b) > 0
  "[starts|ends]with(a:text, b:text)": $1_with(a, b)
  replace(a:text, b:text): replace(a, b, '')
  "[lpad|rpad](a:text, b:whole)": $1(a, b, ' ')
  concat(a:text|number|moment|boolean...): joined(a)
  concat_ws(a:text, b:text|number|moment|boolean...): unless_null(separated(a, b), b)
  "[to_varchar|to_char](a:any)": printed(a)
  regexp_replace(a:text, b:text, c:text): replace_matches(a, pattern(b, 'used'), plain_text(c))
  regexp_substr(a:text, b:text): first_match(a, pattern(b, 'extracted'))
  uuid_string(): cast(random_uuid() as text)
  random(): "! it is a whole number here"

  extract([year|quarter|month|week|day|hour|minute|second|dow|isodow|doy|isoyear] from a:moment): $1(a)
  date_part([year|quarter|month|week|day|hour|minute|second|dow|isodow|doy|isoyear], a:moment): $1(a)
  "[year|quarter|month|week|day|hour|minute|second](a:moment)": $1(a)
  dayofweek(a:moment): dow(a)
  dayofweekiso(a:moment): isodow(a)
  dayofmonth(a:moment): day(a)
  dayofyear(a:moment): doy(a)
  "[weekofyear|weekiso](a:moment)": week(a)
  dayname(a:moment): slice(day_name(a), 1, 3)
  monthname(a:moment): slice(month_name(a), 1, 3)
  last_day(a:moment): month_end(a)
  date_trunc([year|quarter|month|week|day|hour|minute|second], a:moment): trunc_$1(a)
  "[dateadd|timestampadd|timeadd]([year|quarter|month|week|day], b:whole, a:moment)": shifted(a, span('$2', b))
  "[dateadd|timestampadd|timeadd]([hour|minute|second|millisecond|microsecond], b:whole, a:date)": a + span('$2', b)
  "[dateadd|timestampadd|timeadd]([hour|minute|second|millisecond|microsecond], b:whole, a:moment)": shifted(a, span('$2', b))
  "[datediff|timestampdiff|timediff]([year|quarter|month|week|day|hour|minute|second|millisecond|microsecond], a:moment, b:moment)": crossed_$2(a, b)
  # Text is read as a timestamp.
  "[dateadd|timestampadd]([year|quarter|month|week|day|hour|minute|second], b:whole, a:text)": cast(a as timestamp) + span('$2', b)
  "[datediff|timestampdiff]([year|quarter|month|week|day|hour|minute|second], a:text|moment, b:text|moment)": crossed_$2(cast(a as timestamp), cast(b as timestamp))
  a:date + b:days: shifted(a, b)
  a:date - b:days: shifted(a, scaled(b, -1))
  a:date - b:date: days_between(a, b)
  "[date|to_date](a:text|moment)": cast(a as date)
  "[to_timestamp|to_timestamp_ntz](a:text|moment)": cast(a as timestamp)
  to_date(a:text, b:text): cast(parsed(a, b) as date)
  "[to_timestamp|to_timestamp_ntz](a:text, b:text)": parsed(a, b)
  "[to_varchar|to_char](a:moment, b:text)": formatted(a, b)
  # The same instant, which a session in UTC also shows at the same time of day.
  convert_timezone('UTC', a:timestamptz): a
  convert_timezone(b:text, c:text, a:timestamp): local_time(instant(a, zone(b)), zone(c))
  getdate(): now()
  sysdate(): local_time(now(), 'UTC')

  avg(a:exact): with_places(settled(exact_mean(a)), more_places(a, 6, 12))
  count_if(a:boolean): total(cast(a as integer))
  stddev(a:number): stddev_samp(a)
  median(a:float): percentile(a, 0.5)
  listagg(a:text|exact|date, b:text): coalesce(string_agg(printed(a), b), '')
  listagg(a:text|exact|date): coalesce(string_agg(printed(a), ''), '')

writes:
  whole_quotient: cast((a - mod(a, b)) / b as bigint)
  round_half_away: round(a)
  shortest_decimal: cast(a as number(38, 15))
  log10: log(10, a)
  random: uniform(cast(0 as double), cast(1 as double), random())
  "[greatest|least]": $1_ignore_nulls(a)
  strip: trim(a, b)
  "[l|r]strip": $1trim(a, b)
  code_point: unicode(a)
  hash_number: to_number(left(md5(a), 15), 'XXXXXXXXXXXXXXX')
  random_uuid: "!"
  timestamp_text: = trimmed_timestamp_text(a)
  second: cast(extract(second from a) as integer)
  isodow: dayofweekiso(a)
  "add_[month|day|second|microsecond]s": dateadd($1, b, a)
  add_interval: "!"
  days_between: datediff(day, b, a)
  epoch_micros(timestamp|timestamptz): date_part(epoch_microsecond, a)
  from_epoch_micros: to_timestamp_tz(a, 6)
  make_date: date_from_parts(a, b, c)
  local_time: cast(convert_timezone(b, a) as timestamp_ntz)
  parse_time: to_timestamp_ntz(a, b)
  all_true: booland_agg{a}
  any_true: boolor_agg{a}

clock:
  getdate(): timestamptz
  sysdate(): utc
  systimestamp(): timestamptz
  localtimestamp: timestamptz

units: {yy: year, yyyy: year, q: quarter, qtr: quarter, mm: month, wk: week, woy: week, weekofyear: week, weekiso: week,
        dd: day, dayofmonth: day, hh: hour, m: minute, mi: minute, weekday: dow, dayofweekiso: isodow,
        yearofweekiso: isoyear, msec: millisecond, usec: microsecond}

time_formats:
  YYYY: year_digits(a)
  MM: month_digits(a)
  DD: day_digits(a)
  HH24: hour_digits(a)
  MI: minute_digits(a)
  SS: second_digits(a)
  yyyy: year_digits(a)
  mm: month_digits(a)
  dd: day_digits(a)
  hh24: hour_digits(a)
  mi: minute_digits(a)
  ss: second_digits(a)
  YY: padded(remainder(year(a), 100), 2)
  MMMM: month_name(a)
  MON: slice(month_name(a), 1, 3)
  DY: slice(day_name(a), 1, 3)
