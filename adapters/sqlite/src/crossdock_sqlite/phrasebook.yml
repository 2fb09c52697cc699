# Times are text here, so only those meanings are listed that do not depend on how a time was spelled.
habits:
  - values have only a few types
  - fractions are floats
  - using keeps columns in place

reads:
  a:whole / b:whole: whole_quotient(a, nullif(b, 0))
  a:number / b:number: float_quotient(a, nullif(b, 0))
  a:whole % b:whole: remainder(a, nullif(b, 0))
  round(a:number): round_half_away(cast(a as double))
  round(a:number, b:whole): cast(round_exact(shortest_decimal(cast(a as double)), at_least(b, 0)) as double)
  a:moment [+|-] b:any: "! SQLite would take the year for a number"
  cast(a:float as integer): toward_zero(a)
  cast(a:text as [integer|double]): "! SQLite keeps whatever number the text starts with"
  cast(a:boolean as text): cast(cast(a as integer) as text)
  a:text like b:text: like_plain(ascii_lower(a), ascii_lower(b))
  upper(a:text): ascii_upper(a)
  lower(a:text): ascii_lower(a)
  iif(a:boolean, b:any, c:any): case when a then b else c end
  max(a:any, b:any...): unless_null(greatest_of(a, b), a, b)
  min(a:any, b:any...): unless_null(least_of(a, b), a, b)
  avg(a:number): mean(a)
  sum(a:boolean): total(cast(a as integer))
  total(a:number): coalesce(total(cast(a as double)), 0)
  group_concat(a:text|whole): string_agg(printed(a), ',')
  random(): "! it is a whole number here"

writes:
  ieee_quotient: case when b = 0 then a * 9e999 else cast(a as real) / b end
  remainder: a % b
  round_half_away: round(a)
  round_exact: "! SQLite has no exact decimals"
  shortest_decimal: a
  position_in: instr(a, b)
  "[l|r]strip": $1trim(a, b)
  strip: trim(a, b)
  "[reverse|lpad|rpad|repeat|translate|split_part|like_plain|like_escaped|make_date|random|add_interval]": "!"
  "[year|quarter|month|week|day|hour|minute|second]_start": "!"
  "[quarter|second|stddev_samp|stddev_pop|var_samp|var_pop|corr|grouping]": "!"
  now: strftime('%Y-%m-%d %H:%M:%f', 'now')
  to_date: date(a)
  to_timestamp: case when length(a) > 19 then replace(a, 'T', ' ') else datetime(a) end
  to_time: "!"
  to_boolean(text): "!"
  year: cast(strftime('%Y', a) as integer)
  month: cast(strftime('%m', a) as integer)
  day: cast(strftime('%d', a) as integer)
  hour: cast(strftime('%H', a) as integer)
  minute: cast(strftime('%M', a) as integer)
  add_days(date, whole): date(a, b || ' days')
  days_between: cast(julianday(a) - julianday(b) as integer)
  string_agg: group_concat{a, b}

clock:
  "'now'": utc
  current_timestamp: utc
  current_date: utc date
