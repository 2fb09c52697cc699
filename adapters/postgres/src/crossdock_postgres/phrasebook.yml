habits:
  - quoted literals adapt in unions
  - casts cut text
  - dots match newlines
  - exponents are exact
  - an alias names a function's column

reads:
  a:whole / b:whole: whole_quotient(a, b)
  a:real / b:real: cast(float_quotient(a, b) as real)
  a:float / b:number: float_quotient(a, b)
  a:number / b:float: float_quotient(a, b)
  a:number / b:number: exact_quotient(a, b)
  a:real [+|-|*] b:exact|quotient: cast(a as double) $1 b
  a:exact|quotient [+|-|*] b:real: a $1 cast(b as double)
  a:number ^ b:number: power(a, b)
  div(a:whole, b:whole): cast(whole_quotient(a, b) as decimal(38, 0))
  sign(a:number): whole_decimal(sign(a))
  "[floor|ceil|round|trunc|ceiling](a:whole)": cast(a as double)
  "[floor|ceil](a:quotient)": with_places($1(settled(a)), 0)
  ceiling(a:quotient): with_places(ceil(settled(a)), 0)
  round(a:float): round_half_even(cast(a as double))
  round(a:exact|quotient): with_places(round_exact(settled(a), 0), 0)
  round(a:exact|quotient, b:whole): with_places(round_exact(settled(a), b), b)
  trunc(a:float): toward_zero(a)
  trunc(a:exact|quotient): with_places(toward_zero(settled(a)), 0)
  log(a:number): log10(a)
  cast(a:float as integer): round_half_even(a)
  cast(a:quotient as integer): round_exact(settled(a), 0)
  cast(a:quotient as decimal): a
  cast(a:double as decimal): as_quotient(a)
  cast(a:real as decimal): six_digits(a)
  cast(a:double as text): bare_float_text(a)
  cast(a:timestamp as text): timestamp_text(a)
  cast(a:timestamptz as text): timestamptz_text(a)
  greatest(a:any...): greatest_of(a)
  least(a:any...): least_of(a)

  "[substring|substr](a:text, b:positive, c:positive)": slice(a, b, c)
  "[substring|substr](a:text, b:whole, c:whole)": overlap(a, b, c)
  "[substring|substr](a:text, b:whole)": rest(a, b)
  left(a:text, b:positive): slice(a, 1, b)
  left(a:text, b:whole): slice(a, 1, at_least(case when b < 0 then length(a) + b else b end, 0))
  right(a:text, b:positive): last_characters(a, b)
  right(a:text, b:whole): case when b < 0 then rest(a, 1 - b) else last_characters(a, b) end
  strpos(a:text, b:text): position_in(a, b)
  btrim(a:text): strip(a, ' ')
  "[lpad|rpad](a:text, b:whole)": $1(a, b, ' ')
  starts_with(a:text, b:text): starts_with(a, b)
  # A boolean would print as t or f.
  concat(a:text|number|moment|uuid...): joined_present(a)
  concat_ws(a:text, b:text|number|moment|uuid...): separated(a, b)
  a:text ilike b:text: like_backslash(lower(a), lower(b))
  a:text ~ b:text: matches(a, pattern(b))
  regexp_like(a:text, b:text): matches(a, pattern(b))
  a:text ~* b:text: matches(a, caseless(pattern(b)))
  regexp_replace(a:text, b:text, c:text): replace_first_match(a, pattern(b, 'used'), plain_text(c))
  regexp_replace(a:text, b:text, c:text, 'g'): replace_matches(a, pattern(b, 'used'), plain_text(c))
  substring(a:text from b:text): first_match(a, pattern(b, 'extracted'))
  json_extract_path_text(a:json, b:text...): json_text_at(a, b)
  jsonb_extract_path_text(a:json, b:text...): json_text_at(a, b)
  string_to_array(a:text, b:text): "! it gives no element for empty text, where others give one"

  extract([year|quarter|month|week|day|hour|minute|dow|isodow|doy|isoyear] from a:moment): whole_decimal($1(a))
  date_part('[year|quarter|month|week|day|hour|minute|dow|isodow|doy|isoyear]', a:moment): cast($1(a) as double)
  extract(second from a:moment): seconds_of_minute(a)
  date_part('second', a:moment): cast(seconds_of_minute(a) as double)
  extract(microsecond from a:moment): whole_decimal(second(a) * 1000000 + microsecond(a))
  date_part('microsecond', a:moment): cast(second(a) * 1000000 + microsecond(a) as double)
  extract(epoch from a:date): whole_decimal(whole_quotient(epoch_micros(a), 1000000))
  extract(epoch from a:moment): cast(whole_decimal(epoch_micros(a)) * 0.000001 as decimal(24, 6))
  date_part('epoch', a:moment): float_quotient(epoch_micros(a), 1000000)
  extract(epoch from a:interval): cast(interval_seconds(a) as decimal(24, 6))
  date_part('epoch', a:interval): interval_seconds(a)
  extract([day|hour|minute] from a:interval): whole_decimal(interval_$1(a))
  date_part('[day|hour|minute]', a:interval): cast(interval_$1(a) as double)
  date_trunc('[year|quarter|month|week|day|hour|minute|second]', a:date): trunc_$1(cast(a as timestamptz))
  a:date - b:date: days_between(a, b)
  a:moment - b:moment: difference(alike(a, b))
  date(a:text|moment): cast(a as date)
  now(): now()
  localtimestamp: cast(now() as timestamp)
  a:timestamptz at time zone b:text: local_time(a, zone(b))
  a:timestamp at time zone b:text: instant(a, zone(b))
  timezone(b:text, a:timestamptz): local_time(a, zone(b))
  timezone(b:text, a:timestamp): instant(a, zone(b))
  to_timestamp(a:number): from_epoch_micros(cast(round_half_even(cast(a as double) * 1000000) as bigint))
  to_char(a:moment, b:text): formatted(a, b)
  to_date(a:text, b:text): cast(parsed(a, b) as date)
  to_timestamp(a:text, b:text): cast(parsed(a, b) as timestamptz)

  generate_series(a:whole, b:whole): each(series(a, b, 1))
  generate_series(a:whole, b:whole, c:whole): each(series(a, b, c))
  generate_series(a:date, b:date, c:interval): each(time_series(cast(a as timestamptz), cast(b as timestamptz), c))
  generate_series(a:moment, b:moment, c:interval): each(time_series(alike(a, b), c))
  array_length(a:array, 1): nullif(array_length(a), 0)

  sum(a:bigint): cast(sum(cast(a as decimal(38, 0))) as decimal(38, 0))
  sum(a:real): "! it adds in four bytes, so the result depends on the order of the rows"
  avg(a:exact|quotient): exact_mean(a)
  stddev(a:number): stddev_samp(a)
  variance(a:number): var_samp(a)
  every(a:boolean): all_true(a)
  percentile_cont(a:number, b:number): percentile(a, b)

writes:
  exact_quotient: cast(a as numeric) / b
  round_exact: round(cast(a as numeric), cast(b as integer))
  round_half_even: round(a)
  shortest_decimal: cast(cast(a as text) as numeric)
  fifteen_digits: cast(a as numeric)
  "[greatest|least]": $1(a)
  # Other warehouses sort text by code point.
  sortable: a collate "C"
  substr(text, positive, positive): substr(a, b, c)
  substr: substr(a, cast(b as integer), cast(c as integer))
  strip: btrim(a, b)
  "[l|r]strip": $1trim(a, b)
  concat_ws: concat_ws(a, b)
  code_point: ascii(a)
  hash_number: cast(cast('x' || left(md5(a), 15) as bit(60)) as bigint)
  like_plain: a like b escape ''
  like_backslash: a like b
  matches: a ~ b
  replace_matches: regexp_replace(a, b, c, 'g')
  replace_first_match: regexp_replace(a, b, c)
  first_match: substring(a from b)
  "[timestamp|timestamptz|bare_float]_text": cast(a as text)
  python_text: >-
    case when abs(a) < 1e16 and a = trunc(a) then cast(cast(a as bigint) as text) || '.0'
    else replace(replace(cast(a as text), 'Infinity', 'inf'), 'NaN', 'nan') end
  random_uuid: gen_random_uuid()
  "[isodow|doy|isoyear|week]": cast(extract($1 from a) as integer)
  "[month|day|second|microsecond]s": a * interval '1 $1'
  add_days(date, whole): a + cast(b as integer)
  difference: a - b
  interval_seconds: date_part('epoch', a)
  "interval_[day|hour|minute]": cast(extract($1 from a) as integer)
  days_between: a - b
  epoch_micros: cast(extract(epoch from a) * 1000000 as bigint)
  from_epoch_micros: to_timestamp(0) + a * interval '1 microsecond'
  make_date: make_date(cast(a as integer), cast(b as integer), cast(c as integer))
  "[local_time|instant]": timezone(b, a)
  parse_time: cast(to_timestamp(a, b) as timestamp)
  array_of: array[ a ]
  element: (a)[ b ]
  array_length: cardinality(a)
  each: unnest(a)
  "[series|time_series]": array(select generate_series(a, b, c))
  split: case when a = '' then array[''] else string_to_array(a, b) end
  join_elements: array_to_string(a, b)
  json_member: a -> b
  json_text: a ->> b
  exact_mean: avg{a}
  all_true: bool_and{a}
  any_true: bool_or{a}
  percentile: percentile_cont{b} within group (order by a)
  string_agg: string_agg{a, b}
  array_agg: array_agg{a}

clock:
  clock_timestamp(): timestamptz
  statement_timestamp(): timestamptz
  transaction_timestamp(): timestamptz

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
  IYYY: padded(isoyear(a), 4)
  Q: padded(quarter(a), 1)
  FMMM: cast(month(a) as text)
  FMDD: cast(day(a) as text)
  DDD: padded(doy(a), 3)
  D: padded(dow(a) + 1, 1)
  ID: padded(isodow(a), 1)
  IW: padded(week(a), 2)
  WW: padded(whole_quotient(doy(a) + 6, 7), 2)
  W: padded(whole_quotient(day(a) + 6, 7), 1)
  HH: padded(hour_of_twelve(a), 2)
  HH12: padded(hour_of_twelve(a), 2)
  AM: half_of_day(a)
  PM: half_of_day(a)
  MS: padded(whole_quotient(microsecond(a), 1000), 3)
  US: padded(microsecond(a), 6)
  Month: rpad(month_name(a), 9, ' ')
  FMMonth: month_name(a)
  Mon: slice(month_name(a), 1, 3)
  FMMon: slice(month_name(a), 1, 3)
  MON: upper(slice(month_name(a), 1, 3))
  Day: rpad(day_name(a), 9, ' ')
  FMDay: day_name(a)
  Dy: slice(day_name(a), 1, 3)
  FMDy: slice(day_name(a), 1, 3)
  DY: upper(slice(day_name(a), 1, 3))
