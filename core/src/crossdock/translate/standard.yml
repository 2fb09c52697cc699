# The meanings that phrasebooks share. docs/translation.md describes the format.
#
#   name(types of a, b, ...) result: standard SQL, or `= other meanings`, or "!" if there is no standard way
#
# A warehouse reads and writes the standard SQL unless its own phrasebook has an entry under `writes`.
meanings:
  # Numbers
  add(number, number) common: a + b
  subtract(number, number) common: a - b
  multiply(number, number) product: a * b
  negate(number) a: -a
  remainder(exact, exact) common: mod(a, b)
  whole_quotient(whole, whole) common: a / b
  float_quotient(double, double) double: a / b
  float_quotient(number, number) double: = float_quotient(cast(a as double), cast(b as double))
  # A division by zero gives an infinity.
  ieee_quotient(number, number) double: = case when b = 0 then cast(a as double) * cast('Infinity' as double) else float_quotient(a, b) end
  exact_quotient(number, number) quotient: = float_quotient(a, b)
  abs(number) a: abs(a)
  sign(number) integer: = case when a > 0 then 1 when a < 0 then -1 when a = 0 then 0 end
  "[floor|ceil](decimal) rounded": $1(a)
  "[floor|ceil](float) rounded": $1(a)
  "[floor|ceil](whole) a": = a
  toward_zero(number) rounded: = case when a < 0 then ceil(a) else floor(a) end
  round_exact(exact, whole) a: round(a, b)
  round_half_away(float) rounded: = case when a < 0 then -floor(0.5 - a) else floor(a + 0.5) end
  round_half_even(float) rounded: = case when a - floor(a) = 0.5 then 2 * floor(float_quotient(a, 2) + 0.5) else floor(a + 0.5) end
  round_scaled(float, whole) double: = float_quotient(round_half_away(a * power(10, b)), power(10, b))
  # By the float's exact value: 2.675 is a little less than that, though a hundred times it rounds to 267.5.
  round_binary(double, whole) double: = float_quotient(sign(a) * round_product(abs(a), power(10, b)), power(10, b))
  round_product(double, double) double: = floor(a * b + 0.5) - case when a * b - floor(a * b) = 0.5 and (high_half(a) * b - a * b) + (a - high_half(a)) * b < 0 then 1 else 0 end
  high_half(double) double: = a * 134217729 - (a * 134217729 - a)
  # The decimal with the digits that the float prints.
  shortest_decimal(float) decimal: = cast(unchecked_text(a) as decimal(38, 18))
  # Only as many digits as the float really holds.
  fifteen_digits(double|quotient) decimal: = with_places(a, 10)
  six_digits(real) quotient: "!"
  power(double, double) double: power(a, b)
  power(number, number) double: = power(cast(a as double), cast(b as double))
  "[sqrt|exp|ln|log10|sin|cos|tan|asin|acos|atan](double) double": $1(a)
  "[sqrt|exp|ln|log10|sin|cos|tan|asin|acos|atan](number) double": = $1(cast(a as double))
  atan2(double, double) double: atan2(a, b)
  pi() double: = 3.141592653589793e0
  random() double: random()
  "[greatest|least](any) a": "!"

  # Text. Positions count from one.
  sortable(text) text: a
  "[upper|lower|reverse](text) text": $1(a)
  ascii_upper(text) text: = translate(a, 'abcdefghijklmnopqrstuvwxyz', 'ABCDEFGHIJKLMNOPQRSTUVWXYZ')
  ascii_lower(text) text: = translate(a, 'ABCDEFGHIJKLMNOPQRSTUVWXYZ', 'abcdefghijklmnopqrstuvwxyz')
  length(text) integer: length(a)
  slice(text, whole, whole) text: = substr(a, b, c)
  substr(text, whole, whole) text: substr(a, b, c)
  # From any position: what lies outside the text is left out.
  overlap(text, whole, whole) text: = slice(a, at_least(b, 1), at_least(b + c - at_least(b, 1), 0))
  rest(text, whole) text: = slice(a, at_least(b, 1), length(a))
  last_characters(text, whole) text: = rest(a, length(a) - b + 1)
  at_least(whole, whole) common: = case when a < b then b else a end
  position_in(text, text) integer: position(b in a)
  replace(text, text, text) text: replace(a, b, c)
  "[strip|lstrip|rstrip](text, text) text": "!"
  "[lpad|rpad](text, whole, text) text": $1(a, b, c)
  repeat(text, whole) text: repeat(a, b)
  translate(text, text, text) text: translate(a, b, c)
  split_part(text, text, whole) text: split_part(a, b, c)
  concat_ws(text, text) text: "!"
  starts_with(text, text) boolean: = slice(a, 1, length(b)) = b
  ends_with(text, text) boolean: = last_characters(a, length(b)) = b
  code_point(text) integer: "!"
  md5(text) text: md5(a)
  # The first fifteen hexadecimal digits of a text's MD5, as a number. Checksums need this.
  hash_number(text) bigint: "!"
  like_plain(text, text) boolean: a like b
  like_escaped(text, text, text) boolean: a like b escape c
  like_backslash(text, text) boolean: = like_escaped(a, b, '\')
  matches(text, text) boolean: "!"
  is_number(text) boolean: = matches(a, '^ *[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)? *$')
  replace_matches(text, text, text) text: "!"
  replace_first_match(text, text, text) text: "!"
  # NULL if there is none.
  first_match(text, text) text: "!"
  boolean_text(boolean) text: = case when a then 'true' when not a then 'false' end
  timestamp_text(timestamp) text: "!"
  trimmed_timestamp_text(timestamp) text: = cast(cast(a as date) as text) || ' ' || hour_digits(a) || ':' || minute_digits(a) || ':' || second_digits(a) || rstrip('.' || padded(microsecond(a), 6), '.0')
  timestamptz_text(timestamptz) text: "!"
  # As Python prints it, and without the ".0" and with an exponent from 1e15.
  "[python_text|bare_float_text](double) text": "!"
  random_uuid() uuid: "!"

  # Times
  now() timestamptz: current_timestamp
  today() date: current_date
  "to_[date|time|timestamp|timestamptz|text|boolean](any) $1": "!"
  "[year|quarter|month|day](moment) integer": cast(extract($1 from a) as integer)
  "[hour|minute|second|microsecond](date) integer": = $1(cast(a as timestamp))
  "[hour|minute](timestamp|timestamptz|time) integer": cast(extract($1 from a) as integer)
  second(timestamp|timestamptz) integer: cast(floor(extract(second from a)) as integer)
  microsecond(timestamp|timestamptz) integer: = cast(remainder(remainder(epoch_micros(a), 1000000) + 1000000, 1000000) as integer)
  seconds_of_minute(moment) decimal: = cast(second(a) + microsecond(a) * 0.000001 as decimal(8, 6))
  # Monday is 1.
  isodow(moment) integer: = remainder(days_between(cast(a as date), cast('0001-01-01' as date)), 7) + 1
  # Sunday is 0.
  dow(moment) integer: = remainder(isodow(a), 7)
  doy(moment) integer: = days_between(cast(a as date), trunc_year(cast(a as date))) + 1
  isoyear(moment) integer: = year(add_days(cast(a as date), 4 - isodow(a)))
  week(moment) integer: = whole_quotient(doy(add_days(cast(a as date), 4 - isodow(a))) + 6, 7)
  "[year|quarter|month|week|day|hour|minute|second]_start(timestamp|timestamptz) a": date_trunc('$1', a)
  "trunc_[year|quarter|month|week|day|hour|minute|second](timestamp|timestamptz) a": = $1_start(a)
  "trunc_[year|quarter|month|week|day|hour|minute|second](date) a": = cast($1_start(cast(a as timestamp)) as date)
  month_end(moment) date: = add_days(add_months(trunc_month(cast(a as date)), 1), -1)
  "add_[month|day]s(timestamp|timestamptz, whole) a": = add_interval(a, $1s(b))
  "add_[month|day]s(date, whole) date": = cast(add_$1s(cast(a as timestamp), b) as date)
  "add_[second|microsecond]s(timestamp|timestamptz, whole) a": = add_interval(a, $1s(b))
  add_interval(timestamp|timestamptz, interval) a: a + b
  "[month|day|second|microsecond]s(whole) interval": "!"
  longer(interval, interval) interval: a + b
  lost_interval() interval: crossdock_cannot_translate_this_use_of_an_interval()
  difference(timestamp|timestamptz, timestamp|timestamptz) interval: "!"
  interval_seconds(interval) double: "!"
  "interval_[day|hour|minute](interval) integer": "!"
  days_between(date, date) integer: "!"
  epoch_micros(date) bigint: = epoch_micros(cast(a as timestamp))
  epoch_micros(timestamp|timestamptz) bigint: "!"
  from_epoch_micros(whole) timestamptz: "!"
  # How many boundaries lie between a and the later b.
  crossed_year(moment, moment) bigint: = cast(year(b) - year(a) as bigint)
  crossed_quarter(moment, moment) bigint: = crossed_year(a, b) * 4 + quarter(b) - quarter(a)
  crossed_month(moment, moment) bigint: = crossed_year(a, b) * 12 + month(b) - month(a)
  crossed_week(moment, moment) bigint: = whole_quotient(crossed_day(trunc_week(a), trunc_week(b)), 7)
  crossed_day(moment, moment) bigint: = cast(days_between(cast(b as date), cast(a as date)) as bigint)
  crossed_hour(moment, moment) bigint: = crossed_day(a, b) * 24 + hour(b) - hour(a)
  crossed_minute(moment, moment) bigint: = crossed_hour(a, b) * 60 + minute(b) - minute(a)
  crossed_second(moment, moment) bigint: = crossed_minute(a, b) * 60 + second(b) - second(a)
  crossed_microsecond(moment, moment) bigint: = crossed_second(a, b) * 1000000 + microsecond(b) - microsecond(a)
  crossed_millisecond(moment, moment) bigint: = crossed_second(a, b) * 1000 + whole_quotient(microsecond(b), 1000) - whole_quotient(microsecond(a), 1000)
  # How many whole units have passed.
  elapsed_second(moment, moment) bigint: = whole_quotient(epoch_micros(b) - epoch_micros(a), 1000000)
  elapsed_minute(moment, moment) bigint: = whole_quotient(elapsed_second(a, b), 60)
  elapsed_hour(moment, moment) bigint: = whole_quotient(elapsed_second(a, b), 3600)
  elapsed_day(moment, moment) bigint: = whole_quotient(elapsed_second(a, b), 86400)
  make_date(whole, whole, whole) date: make_date(a, b, c)
  local_time(timestamptz, text) timestamp: "!"
  instant(timestamp, text) timestamptz: "!"
  parse_time(text, text) timestamp: "!"
  year_digits(moment) text: = padded(year(a), 4)
  "[month|day|hour|minute|second]_digits(moment) text": = padded($1(a), 2)
  padded(whole, whole) text: = lpad(cast(a as text), b, '0')
  hour_of_twelve(moment) integer: = remainder(hour(a) + 11, 12) + 1
  half_of_day(moment) text: = case when hour(a) < 12 then 'AM' when hour(a) >= 12 then 'PM' end
  day_name(moment) text: = rstrip(slice('Monday   Tuesday  WednesdayThursday Friday   Saturday Sunday', isodow(a) * 9 - 8, 9), ' ')
  month_name(moment) text: = rstrip(slice('January  February March    April    May      June     July     August   SeptemberOctober  November December', month(a) * 9 - 8, 9), ' ')

  # Arrays and JSON
  array_of(any) array: "!"
  # NULL past the end.
  element(array, whole) element: "!"
  array_length(array) integer: "!"
  # One row for each element.
  each(array) element: "!"
  series(whole, whole, whole) array: "!"
  time_series(timestamp|timestamptz, timestamp|timestamptz, interval) array: "!"
  split(text, text) array: "!"
  join_elements(array, text) text: "!"
  json_member(json, text|whole) json: "!"
  json_text(json, text|whole) text: "!"

  # Aggregates and window functions. The braces mark the call that DISTINCT, ORDER BY and OVER belong to.
  count_rows() bigint: count{*}
  count(any) bigint: count{a}
  total(whole) bigint: = cast(sum(a) as bigint)
  total(real) double: = sum(cast(a as double))
  total(number) a: = sum(a)
  sum(whole|decimal|quotient|double) a: sum{a}
  mean(double) double: avg{a}
  mean(number) double: = mean(cast(a as double))
  exact_mean(number) quotient: = mean(a)
  smallest(text) text: = min(sortable(a))
  smallest(boolean) boolean: = all_true(a)
  smallest(any) a: = min(a)
  largest(text) text: = max(sortable(a))
  largest(boolean) boolean: = any_true(a)
  largest(any) a: = max(a)
  "[min|max](number|moment|time|interval|text) a": $1{a}
  all_true(boolean) boolean: = min(cast(a as integer)) = 1
  any_true(boolean) boolean: = max(cast(a as integer)) = 1
  "[stddev_samp|stddev_pop|var_samp|var_pop](double) double": $1{a}
  "[stddev_samp|stddev_pop|var_samp|var_pop](number) double": = $1(cast(a as double))
  corr(double, double) double: corr{a, b}
  percentile(number, number) double: "!"
  string_agg(text, text) text: "!"
  # NULLs are kept.
  array_agg(any) array: "!"
  "[row_number|rank|dense_rank]() bigint": $1{}
  "[percent_rank|cume_dist]() double": $1{}
  ntile(whole) integer: ntile{a}
  "[lag|lead|first_value|last_value](any) a": $1{a}
  "[lag|lead|nth_value](any, whole) a": $1{a, b}
  "[lag|lead](any, whole, any) a": $1{a, b, c}
  grouping(any) integer: grouping(a)

# What else every warehouse reads alike. A cast's entry gives the value, and the cast to its type follows.
reads:
  a:exact % b:exact: remainder(a, b)
  a:date + b:whole: add_days(a, b)
  a:whole + b:date: add_days(b, a)
  a:date - b:whole: add_days(a, -b)
  a:date + b:interval: shifted(cast(a as timestamp), b)
  a:date - b:interval: shifted(cast(a as timestamp), scaled(b, -1))
  a:moment - b:interval: shifted(a, scaled(b, -1))
  a:interval + b:moment: b + a
  a:interval * b:number: scaled(a, b)
  a:number * b:interval: scaled(b, a)
  -a:interval: scaled(a, -1)
  a:text|number|moment|boolean|uuid || b:text|number|moment|boolean|uuid: joined(a, b)
  ceiling(a:number): ceil(a)
  "[pow|power](a:number, b:number)": power(a, b)
  "[sqrt|exp|ln|log10|sin|cos|tan|asin|acos|atan](a:number)": $1(a)
  "[stddev_samp|stddev_pop|var_samp|var_pop](a:number)": $1(a)
  pi(): pi()
  "[lpad|rpad](a:text, b:whole, c:text)": $1(a, b, c)
  make_date(a:whole, b:whole, c:whole): make_date(a, b, c)
  radians(a:number): a * float_quotient(pi(), 180)
  degrees(a:number): a * float_quotient(180, pi())
  round(a:exact): with_places(round_exact(a, 0), 0, a)
  "[char_length|character_length](a:text)": length(a)
  substring(a:text, b:positive, c:positive): slice(a, b, c)
  "[substring|substr](a:text, b:positive)": rest(a, b)
  left(a:text, b:positive): slice(a, 1, b)
  right(a:text, b:positive): last_characters(a, b)
  trim(a:text): strip(a, ' ')
  trim(both b:text from a:text): strip(a, b)
  trim(b:text from a:text): strip(a, b)
  trim(leading b:text from a:text): lstrip(a, b)
  trim(trailing b:text from a:text): rstrip(a, b)
  "[l|r]trim(a:text)": $1strip(a, ' ')
  a:text ilike b:text: like_plain(lower(a), lower(b))
  if(a:boolean, b:any, c:any): case when a then b else c end
  ifnull(a:any, b:any): coalesce(a, b)
  current_timestamp(): now()
  current_date(): today()
  count(): count_rows()
  any_value(a:any): smallest(a)
  avg(a:real): mean(a)
  cast(a:exact as integer): round_exact(a, 0)
  cast(a:exact as decimal): a
  cast(a:number as double): a
  cast(a:text as integer): a
  cast(a:text as decimal): a
  cast(a:text as double): a
  cast(a:text as boolean): a
  cast(a:text|moment as date): a
  cast(a:text|moment as timestamp): a
  cast(a:text|moment as timestamptz): a
  cast(a:text|timestamp as time): a
  cast(a:text as json): a
  cast(a:text as uuid): a
  cast(a:boolean as integer): case when a then 1 when not a then 0 end
  cast(a:whole as boolean): a <> 0
  cast(a:boolean as text): boolean_text(a)
  cast(a:whole|date|uuid as text): a
  cast(a:decimal as text): decimal_text(a)

# Tried before a warehouse's own spellings, which would match some of the same text with less care.
reads_first:
  a:timestamp|timestamptz + b:interval: shifted(a, b)
  round(a:exact, b:whole): with_places(round_exact(a, b), b, a)
  substr(a:text, b:positive, c:positive): slice(a, b, c)
  substr(a:text, b:whole, c:whole): "! positions below one are read in ways that differ"
  sum(a:number): total(a)
  min(a:any): smallest(a)
  max(a:any): largest(a)

clock:
  current_timestamp: timestamptz
  current_date: date
  current_time: time
  localtimestamp: timestamp
  now(): timestamptz

random: [random, rand, uuid, gen_random_uuid, uuid_generate_v4, uuid_string, generate_uuid]

# Other words for units. A plural needs no entry.
units: {year: year, y: year, yr: year, quarter: quarter, month: month, mon: month, week: week, w: week, day: day,
        d: day, hour: hour, h: hour, hr: hour, minute: minute, min: minute, second: second, sec: second, s: second,
        millisecond: millisecond, ms: millisecond, microsecond: microsecond, us: microsecond, dayofweek: dow,
        dayofyear: doy}
