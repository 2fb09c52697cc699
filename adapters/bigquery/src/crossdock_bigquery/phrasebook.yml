# Written from the manual. A TIMESTAMP is read in UTC, as it is there unless a function is given a zone.
habits:
  - fractions are floats
  - casts drop sizes
  - ignore nulls inside
  - set operations say distinct

reads:
  a:decimal / b:exact: with_places(settled(exact_quotient(a, b)), 9)
  a:exact / b:decimal: with_places(settled(exact_quotient(a, b)), 9)
  a:number / b:number: float_quotient(a, b)
  a:decimal * b:decimal: with_places(a * b, 9)
  safe_divide(a:decimal, b:exact): with_places(settled(exact_quotient(a, nullif(b, 0))), 9)
  safe_divide(a:exact, b:decimal): with_places(settled(exact_quotient(a, nullif(b, 0))), 9)
  safe_divide(a:number, b:number): float_quotient(a, nullif(b, 0))
  "[floor|ceil|ceiling|round|trunc](a:whole)": cast(a as double)
  round(a:float): round_half_away(a)
  round(a:float|whole, b:whole): round_scaled(cast(a as double), b)
  trunc(a:number): toward_zero(a)
  sign(a:number): sign(a)
  log(a:number): ln(a)
  cast(a:float as integer): round_half_away(a)
  cast(a:float as decimal): settled(as_quotient(a))
  cast(a:decimal as text): "! BigQuery drops the zeros at its end"
  cast(a:timestamptz as text): timestamptz_text(a)
  safe_cast(a:text as integer): case when matches(a, '^ *[+-]?[0-9]+ *$') then a end
  safe_cast(a:text as [float64|numeric]): case when is_number(a) then a end
  "[greatest|least](a:any...)": unless_null($1_of(a), a)

  "[substring|substr](a:text, b:positive, c:positive)": slice(a, b, c)
  "[strpos|instr](a:text, b:text)": position_in(a, b)
  "[starts_with|ends_with](a:text, b:text)": $1(a, b)
  "[|l|r]trim(a:text)": "$1strip(a, ' \t\n\v\f\r\u0085\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000')"
  "[lpad|rpad](a:text, b:whole)": $1(a, b, ' ')
  concat(a:text|whole|date|boolean...): joined(a)
  regexp_contains(a:text, b:text): matches(a, pattern(b))
  regexp_replace(a:text, b:text, c:text): replace_matches(a, pattern(b, 'used'), plain_text(c))
  regexp_extract(a:text, b:text): first_match(a, pattern(b, 'extracted'))
  json_value(a:text|json, b:text): json_text_at(a, json_path(b))
  generate_uuid(): cast(random_uuid() as text)

  extract([year|quarter|month|day|hour|minute|second|isoyear|doy] from a:moment): $1(a)
  extract(dayofweek from a:moment): dow(a) + 1
  extract(isoweek from a:moment): week(a)
  extract(date from a:moment): cast(a as date)
  "[date|datetime|timestamp]_trunc(a:moment, [year|quarter|month|day|hour|minute|second])": trunc_$2(a)
  "[date|datetime|timestamp]_trunc(a:moment, isoweek)": trunc_week(a)
  "[date|datetime|timestamp]_trunc(a:moment, week)": add_days(trunc_week(add_days(a, 1)), -1)
  "[date|datetime|timestamp]_add(a:moment, b:interval)": shifted(a, b)
  "[date|datetime|timestamp]_sub(a:moment, b:interval)": shifted(a, scaled(b, -1))
  "[date|datetime]_diff(b:date|timestamp, a:date|timestamp, [year|quarter|month|day|hour|minute|second])": crossed_$2(a, b)
  "[date|datetime]_diff(b:date|timestamp, a:date|timestamp, week)": crossed_week(add_days(a, 1), add_days(b, 1))
  timestamp_diff(b:timestamptz, a:timestamptz, [day|hour|minute|second]): elapsed_$1(a, b)
  last_day(a:date|timestamp): month_end(a)
  date(a:text|moment): cast(a as date)
  date(a:timestamptz, b:text): cast(local_time(a, zone(b)) as date)
  datetime(a:text|moment): cast(a as timestamp)
  current_datetime(): cast(now() as timestamp)
  "format_[date|datetime|timestamp](b:text, a:moment)": formatted(a, b)
  parse_date(b:text, a:text): cast(parsed(a, b) as date)
  unix_seconds(a:timestamptz): whole_quotient(epoch_micros(trunc_second(a)), 1000000)
  timestamp_seconds(a:whole): from_epoch_micros(cast(a as bigint) * 1000000)

  avg(a:decimal): with_places(settled(exact_mean(a)), 9)
  avg(a:number): mean(a)
  countif(a:boolean): count(case when a then 1 end)
  stddev(a:number): stddev_samp(a)
  string_agg(a:text): string_agg(a, ',')

writes:
  whole_quotient: div(a, b)
  round_half_away: round(a)
  shortest_decimal: cast(cast(a as string) as bignumeric)
  random: rand()
  "[greatest|least]": "!"
  position_in: strpos(a, b)
  strip: trim(a, b)
  "[l|r]strip": $1trim(a, b)
  split_part(text, text, positive): case when a is not null then coalesce(split(a, b)[safe_ordinal(c)], '') end
  split_part: "!"
  code_point: unicode(a)
  md5: to_hex(md5(a))
  hash_number: cast('0x' || left(to_hex(md5(a)), 15) as int64)
  like_plain: a like replace(b, '\\', '\\\\')
  like_escaped: "!"
  like_backslash: a like b
  matches: regexp_contains(a, b)
  replace_matches: regexp_replace(a, b, c)
  first_match: regexp_extract(a, b)
  timestamp_text: = trimmed_timestamp_text(a)
  timestamptz_text: = trimmed_timestamp_text(cast(a as timestamp)) || '+00'
  now: current_timestamp()
  "[year|quarter|month|day]": extract($1 from a)
  "[hour|minute|second](timestamp|timestamptz)": extract($1 from a)
  "[year|quarter|month|day|hour|minute|second]_start": date_trunc(a, $1)
  week_start: date_trunc(a, isoweek)
  "add_[month|day|second|microsecond]s(date|timestamp, whole)": date_add(a, interval b $1)
  "add_[month|day|second|microsecond]s": timestamp(date_add(datetime(a), interval b $1))
  add_interval: "!"
  days_between: date_diff(a, b, day)
  epoch_micros: unix_micros(cast(a as timestamp))
  from_epoch_micros: timestamp_micros(a)
  make_date: date(a, b, c)
  local_time: datetime(a, b)
  instant: timestamp(a, b)
  parse_time: parse_datetime(b, a)
  all_true: logical_and{a}
  any_true: logical_or{a}
  string_agg: string_agg{a, b}
  grouping: grouping(a)

clock:
  current_datetime: timestamp

time_formats:
  "%Y": year_digits(a)
  "%m": month_digits(a)
  "%d": day_digits(a)
  "%H": hour_digits(a)
  "%M": minute_digits(a)
  "%S": second_digits(a)
  "%y": padded(remainder(year(a), 100), 2)
  "%G": padded(isoyear(a), 4)
  "%V": padded(week(a), 2)
  "%j": padded(doy(a), 3)
  "%u": padded(isodow(a), 1)
  "%w": padded(dow(a), 1)
  "%Q": padded(quarter(a), 1)
  "%B": month_name(a)
  "%b": slice(month_name(a), 1, 3)
  "%A": day_name(a)
  "%a": slice(day_name(a), 1, 3)
