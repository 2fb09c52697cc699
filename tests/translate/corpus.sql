-- One expression or query to a line, in any warehouse's SQL. Each is tried on every engine that accepts it.
-- Columns: i j n integer, big bigint, f g double, r real, m k decimal, s t u num text, d e date, ts ts2 timestamp, tz, b.
i / j
sum(i) / sum(j)
count(*) / 2
sum(cast(i as bigint)) / 2
round(f)
cast(1.23456 as numeric)
cast(s as varchar(1))
cast(f * 2 as varchar)
cast(f * 2 as string)
md5(cast(date_trunc('month', d) as varchar))
md5(cast(date_trunc('month', d) as string))
extract(second from ts)
substring('hello', -2)
'a_b' like 'a\_b'
to_char(d, 'FMDay')
to_char(d, 'WW')
cast(doc as json) #>> '{a,b}'
monthname(d)
dayname(d)
string_split(u, ',')[1]
cast(doc as json) ->> 'k'
doc ->> 'k'
doc ->> '$.a.b'
i / 0
round(f, 1)
select s, sum(i) as total from t group by all
select i + 1 as x, x * 2 as y from t
select * exclude (f, g, r, doc) from t
-- Arithmetic
i + j
i - j * 2
-i
- -i
i * f
i * m
m * k
m + k
m - 0.005
m / k
m / 3
i / 2.0
1.0 * i / j
100.0 * i / nullif(j, 0)
i / f
f / 3
r / 3
r * 2
r + 0.1
r * r
r + f
r / r
big / 7
big * 2
big % 10
i % j
mod(i, j)
m % 2
f % 2
i // j
i div j
div(i, j)
i ^ 2
power(i, 2)
pow(f, 3)
sqrt(abs(f))
sqrt(abs(i))
exp(j)
ln(abs(f) + 1)
log(abs(f) + 1)
log10(abs(f) + 1)
log(2, abs(i) + 1)
abs(i)
abs(m)
sign(m)
sign(f)
sign(i) / 2
floor(f)
floor(m)
floor(i / 2)
floor(i / 2.0)
floor(f) / 2
floor(i) / 2
ceil(f)
ceil(m) / 2
ceiling(m)
ceil(i / 3.0)
trunc(f)
trunc(m)
round(m)
round(m, 1)
round(m, 4)
round(m, -1)
round(i, -1)
round(i)
round(i) / 2
round(g)
round(g, 2)
round(r)
round(i / 2.0)
round(m / 2, 2)
round(m / k, 3)
round(cast(g as numeric), 2)
round(cast(g as decimal(18, 4)), 2)
round(100.0 * i / j, 1)
bround(f)
sin(f) + cos(g)
radians(f)
degrees(f)
pi()
atan2(f, g)
1e3
1.5e-3 * i
9999999999 + i
0.1 + 0.2
0.1 + 0.2 = 0.3
greatest(i, j)
greatest(i, n)
least(i, n, 0)
greatest(f, m)
greatest(s, t)
least(d, e)
greatest(d, ts)
-- Casts
cast(f as integer)
cast(g as bigint)
cast(m as integer)
cast(r as integer)
cast(i / 2.0 as integer)
cast(m as decimal(10, 1))
cast(m as decimal)
cast(m as numeric)
cast(g as decimal(10, 2))
cast(g as numeric(28, 6))
cast(f as numeric)
cast(r as numeric(28, 6))
cast(r as double precision)
cast(i as float) / 3
cast(i as real) / 3
cast(i as double) / 3
cast(i as double precision) / 3
cast(i as numeric) / 3
cast(i as decimal(10, 2)) / 3
cast(m as float)
cast(i as smallint)
cast(i as boolean)
cast(b as integer)
cast(b as text)
cast(b as string)
cast(i as text)
cast(i as string)
cast(m as text)
cast(m as string)
cast(m * k as text)
cast(m + 1 as text)
cast(coalesce(m, 0) as text)
cast(m / 2 as text)
cast(f as text)
cast(g as text)
cast(f * 1e20 as text)
cast(f / 1e7 as text)
cast(r as text)
cast(d as text)
cast(d as string)
cast(ts as text)
cast(ts as string)
cast(tz as text)
cast(tz as string)
cast(ts as date)
cast(tz as date)
cast(d as timestamp)
cast(tz as timestamp)
cast(ts as timestamptz)
cast(ts as time)
cast(ts as timestamp(0))
cast(s as char(4))
cast('12' as integer)
cast(' 12 ' as integer)
cast(num as decimal(10, 2))
cast(num as double precision)
cast(num as double)
cast(num as numeric)
cast('2024-02-29' as date)
cast('2024-02-29 10:11:12' as date)
cast('2024-02-29T10:11:12.5' as timestamp)
cast('2024-02-29 10:11:12+02' as timestamptz)
cast('true' as boolean)
cast(null as integer)
cast(null as text)
cast(null as numeric)
try_cast(s as integer)
try_cast(num as integer)
try_cast(num as double)
try_cast(num as decimal(10, 1))
try_cast(s as date)
i::text || 'x'
date '2024-01-31'
timestamp '2024-01-31 01:02:03'
-- Conditions
i = j
i <> n
i != j
i < f
m >= 2.5
f = 2.5
s = 'Ab'
s < t
s >= 'a'
i = '7'
d > '2024-02-01'
ts <= '2024-02-29'
d = ts
d < tz
i between 0 and 7
i not between j and 7
d between '2024-01-01' and '2024-12-31'
s between 'A' and 'b'
i in (1, 7, null)
i not in (1, 2)
s in ('Ab', '')
d in ('2024-02-29', '2023-01-01')
n is null
n is not null
b is true
b is not true
b is false
b is not false
not b
b and n > 0
b or n > 0
not (i > 0 and b)
n is distinct from j
n is not distinct from null
n <=> j
coalesce(n, i)
coalesce(n, m)
coalesce(n, f, 0)
coalesce(r, 0)
coalesce(t, s, 'none')
coalesce(e, ts)
coalesce(e, '2000-01-01')
coalesce(n, 0) / 2
ifnull(n, 0)
nvl(n, 0)
nullif(i, 7)
nullif(s, '')
nullif(m, 0)
if(b, i, j)
case when i > 0 then 'up' when i < 0 then 'down' end
case when b then 1 else 0.5 end
case when b then i else j end / 2
case s when 'Ab' then 1 else 0 end
case when b then d else ts end
case when b then null else m end
-- Text
upper(s)
lower(s)
length(s)
char_length(t)
len(s)
s || t
s || '-' || i
s || d
s || m
s || f
s || b
s || null
concat(s, t)
concat(s, '-', i, d)
concat(s, b)
concat(m, ts)
concat_ws('-', s, t, u)
concat_ws('-', i, n)
substring(u, 2, 3)
substring(u, 2)
substring(u from 2 for 2)
substring(u, 0, 3)
substring(u, -3, 2)
substring(u, -20, 18)
substring(u, i, 2)
substring(u, j)
substring(u, 2, abs(j))
substring(u, 3, -2)
substring(u, n, 2)
substr(u, 2, 3)
substr(u, -2)
left(u, 2)
left(u, -2)
left(u, j)
right(u, 2)
right(u, 0)
right(u, -2)
right(u, 50)
trim(t)
ltrim(t)
rtrim(t)
trim(both 'a' from u)
trim(leading 'a' from u)
trim(trailing 'c' from u)
trim(u, 'ac')
btrim(u, 'ac')
ltrim(u, 'a')
rtrim(u, 'c,')
lpad(s, 5, '0')
lpad(u, 2, 'xy')
rpad(s, 5, 'xy')
lpad(cast(i as text), 3, '0')
lpad(s, 4)
replace(u, ',', ';')
replace(u, '', 'x')
replace(u, ',', t)
translate(u, 'a,', 'x')
reverse(u)
repeat(s, 2)
initcap(u)
position(',' in u)
position('' in u)
strpos(u, 'b')
instr(u, 'b')
locate('b', u)
contains(u, 'b')
starts_with(u, 'a')
startswith(u, 'a')
ends_with(u, 'c')
split_part(u, ',', 1)
split_part(u, ',', 3)
split_part(u, ',', -1)
split_part(t, ' ', 2)
ascii(s)
md5(s)
md5(coalesce(cast(i as text), '') || '-' || coalesce(cast(d as text), ''))
u like 'a%'
u like '%\%'
u like '_,%'
u not like 'a%'
u like 'a!_%' escape '!'
u not like 'a!_%' escape '!'
u like t
s ilike 'a%'
s not ilike 'AB'
u ilike 'A\_%'
u similar to 'a.*'
u ~ '^a'
u !~ 'b'
u ~* 'B'
u rlike '^a'
regexp_like(u, 'b')
regexp_matches(u, '[0-9]+')
regexp_matches(t, 'a.b')
t ~ 'a.b'
t rlike 'a.b'
regexp_replace(u, '[,_]', '')
regexp_replace(u, '[,_]', '-', 'g')
regexp_replace(u, '(a)', '\1\1')
regexp_replace(t, '\s+', ' ', 'g')
regexp_extract(u, '[0-9]+')
regexp_extract(u, '[0-9]+', 0)
substring(u from '[0-9]+')
'it''s'
'back\slash'
'100%'
':name'
-- Times
extract(year from d)
extract(quarter from d)
extract(month from ts)
extract(month from d) / 5
extract(week from d)
extract(day from tz)
extract(dow from d)
extract(dayofweek from d)
extract(isodow from d)
extract(doy from d)
extract(isoyear from d)
extract(hour from ts)
extract(minute from ts)
extract(microseconds from ts)
extract(milliseconds from ts)
extract(epoch from ts)
extract(epoch from d)
extract(epoch from tz)
extract(century from d)
date_part('year', d)
date_part('month', d) / 5
date_part('week', d)
date_part('dow', ts)
date_part('hour', d)
date_part('second', ts)
date_part('epoch', ts)
cast(date_part('month', d) / 2 as integer)
cast(extract(month from d) / 2 as integer)
cast(date_part('year', d) as text)
extract(year from d) || '-' || extract(month from d)
extract(year from d) * 100 + extract(month from d)
year(d)
quarter(d)
month(ts)
day(d)
dayofmonth(d)
dayofweek(d)
weekday(d)
dayofyear(d)
weekofyear(d)
week(d)
hour(ts)
minute(ts)
second(ts)
epoch(ts)
date_trunc('year', d)
date_trunc('quarter', ts)
date_trunc('month', d)
date_trunc('MONTH', tz)
date_trunc('week', d)
date_trunc('day', ts)
date_trunc('hour', ts)
date_trunc('minute', ts)
date_trunc('second', ts)
cast(date_trunc('month', ts) as date)
trunc(d, 'month')
last_day(d)
date(ts)
to_date(ts)
d + 1
d - 30
d + i
d - e
ts - ts2
ts - d
d + interval '1 day'
d + interval '1' day
d + interval 1 month
d - interval '1 month'
d + interval '1 year'
d + interval '2 weeks'
d + interval '36 hours'
ts + interval '90 minutes'
ts - interval '1 month 1 day'
ts + interval '1.5 days'
tz + interval '1 day'
ts + interval '1 day' * i
ts + i * interval '1 hour'
ts + interval '1 month' * j
ts + interval '1 day' * f
ts + interval (i) day
ts + (i || ' day')::interval
ts + '1 day'::interval
cast(d + interval '1 day' as text)
cast(d + interval '1 day' as string)
date_trunc('month', d) + interval '1 month' - interval '1 day'
ts - ts2 > interval '30 days'
extract(epoch from ts - ts2)
extract(day from ts - ts2)
date_part('hour', ts - ts2)
age(ts, ts2)
date_add(d, 3)
date_add(d, interval 3 day)
date_sub(d, 3)
add_months(d, 1)
months_between(d, e)
datediff(d, e)
datediff('day', d, e)
date_diff('day', ts, ts2)
date_diff('week', d, e)
date_diff('month', d, e)
date_diff('quarter', d, e)
date_diff('year', ts, ts2)
date_diff('hour', ts, ts2)
date_diff('minute', ts, ts2)
date_diff('second', ts, ts2)
date_diff('millisecond', ts, ts2)
timestampdiff(day, ts, ts2)
timestampdiff(hour, ts, ts2)
timestampdiff(month, ts, ts2)
timestampadd(month, j, ts)
timestampadd(hour, i, ts)
dateadd(day, i, ts)
make_date(2024, 2, abs(i) + 1)
tz at time zone 'America/New_York'
ts at time zone 'Europe/Berlin'
ts at time zone 'UTC' at time zone 'Asia/Kolkata'
tz at time zone '+02'
timezone('UTC', tz)
from_utc_timestamp(tz, 'Asia/Tokyo')
convert_timezone('UTC', 'Asia/Tokyo', ts)
to_timestamp(big / 1000)
to_timestamp(1700000000.5)
unix_timestamp(tz)
timestamp_seconds(i)
to_char(d, 'YYYY-MM-DD')
to_char(ts, 'YYYYMMDD HH24:MI:SS.MS')
to_char(ts, 'Mon DD, YYYY HH12 AM')
to_char(d, 'Day Month')
to_char(d, 'Dy FMMonth FMDD')
to_char(d, 'IYYY-IW ID')
to_char(d, 'Q D DDD W YY')
to_char(d, 'DDth')
to_char(ts, 'SSSS')
to_char(m, '999.99')
strftime(d, '%Y-%m-%d')
strftime(ts, '%d/%m/%y %H:%M:%S.%f')
strftime(ts, '%A %a %B %b %I%p')
strftime(d, '%G-W%V %u %w %j')
strftime(d, '%U %W %-d %-m')
strftime(d, '%c')
date_format(d, 'yyyy-MM-dd')
date_format(ts, 'yyyyMMdd HH:mm:ss.SSS')
date_format(ts, 'EEEE EEE MMMM MMM d M hh a')
date_format(d, 'yy D Q')
to_date('29/02/2024', 'DD/MM/YYYY')
to_date('29/02/2024', 'dd/MM/yyyy')
to_timestamp('2024-02-29 13:14', 'YYYY-MM-DD HH24:MI')
strptime('29.02.2024 13', '%d.%m.%Y %H')
strptime('Feb 24', '%b %y')
current_date > d
now() > ts
current_timestamp > tz
-- Arrays and JSON
(array[i, j])[2]
[i, j][1]
array(i, j)[0]
(string_to_array(u, ','))[2]
split(u, ',')[0]
list_extract(string_split(u, ','), -1)
array_length(string_split(u, ','))
size(split(u, ','))
cardinality(array[i, j])
array_to_string(array[s, t], '-')
json_extract_string(doc, '$.list[1]')
json_extract_path_text(cast(doc as json), 'a', 'b')
get_json_object(doc, '$.a.b')
cast(doc as json) -> 'a' ->> 'b'
cast(doc as json) -> 'list' ->> 0
cast(doc as json) ->> 'missing'
-- Aggregates
count(n)
count(distinct s)
count(*) filter (where b)
count_if(b)
sum(n)
sum(big)
sum(big) / 7
sum(m)
sum(m) / count(*)
sum(f)
sum(r)
sum(distinct j)
sum(i) filter (where i > 100)
sum(case when b then 1 else 0 end) / count(*)
avg(i)
avg(m)
avg(f)
avg(r)
avg(distinct j)
round(avg(i))
round(avg(m), 1)
cast(avg(j) as integer)
min(s)
max(t)
max(d)
min(ts)
max(b)
max(m) - min(m)
bool_or(b)
bool_and(b)
stddev(i)
stddev_pop(f)
variance(m)
var_pop(i)
median(i)
median(m)
percentile_cont(0.25) within group (order by f)
percentile_disc(0.5) within group (order by i)
string_agg(s, ',' order by id)
string_agg(t, '|' order by s desc, id)
string_agg(distinct s, ',' order by s)
string_agg(cast(i as text), ',' order by n, id)
listagg(s, ',') within group (order by id)
array_to_string(array_agg(s order by id), ',')
corr(f, g)
-- Windows
row_number() over (order by id)
row_number() over (order by n, id)
row_number() over (order by n desc, id)
row_number() over (order by n nulls first, id)
row_number() over (order by s, id)
row_number() over (partition by b order by t desc, id)
row_number() over (order by id) / 2
rank() over (order by j)
dense_rank() over (order by j desc)
percent_rank() over (order by j)
cume_dist() over (order by j)
ntile(2) over (order by id)
lag(i) over (order by id)
lead(s, 2, 'none') over (order by id)
lag(n ignore nulls) over (order by id)
lag(n) ignore nulls over (order by id)
first_value(s) over (order by id desc)
last_value(i) over (order by id)
last_value(n ignore nulls) over (order by id)
last_value(i) over (order by id rows between unbounded preceding and unbounded following)
nth_value(i, 2) over (order by id)
sum(i) over ()
sum(i) over (order by j)
sum(i) over (order by id rows between 1 preceding and current row)
sum(m) over (order by id rows unbounded preceding)
i / sum(i) over ()
avg(i) over (partition by b)
count(*) over (order by j range between 1 preceding and 1 following)
count(*) filter (where b) over (order by id)
max(s) over (partition by j)
-- Queries
select distinct j from t
select distinct s from t order by s limit 2
select id from t order by n, id limit 2
select id from t order by n desc, id limit 2
select id, s from t order by s desc, 1 limit 3 offset 1
select -id as id from t order by id limit 1
select id from t order by id fetch first 2 rows only
select distinct on (j) j, id from t order by j, id desc
select id from t qualify row_number() over (partition by j order by id desc) = 1
select id, rank() over (order by i) as place from t qualify place <= 2 order by id
select id, sum(i) over w as a, count(*) over w as c from t window w as (partition by j order by id)
select j, count(*) as c from t group by 1 having count(*) > 1
select j + 1 as x, count(*) as c from t group by x
select j / 2 as x, count(*) as c from t group by j / 2
select j, count(*) as c from t group by j having c > 1
select i + 1 as j, j + 1 as x from t
select i * 2 as x from t where x > 0
select j, b, sum(i) as total from t group by rollup (j, b)
select j, grouping(j) as g2, count(*) as c from t group by grouping sets ((j), ())
select 'all' as label, count(*) as c from t group by 1
select * replace (i / 2 as i) from (select id, i, j from t) x
select * from (select i, id from t) x join (select j, id from t) y using (id)
select * from (select id, i from t where id < 3) x full join (select id, j from t where id > 1) y using (id)
select id from (select id from t where id < 3) x right join (select id from t) y using (id)
select * from (select id, i from t) x natural join (select id, j from t) y
select x.id, y.id as other from t x left join t y on x.j = y.j and x.id < y.id
select x.id, y.id as other from t x, t y where x.i < y.j
select x.id, y.v from t x cross join lateral (select x.i / 2 as v) y
select id from t x where exists (select 1 from t y where y.j = x.j and y.id <> x.id)
select id from t where j in (select n from t)
select id from t where j not in (select n from t)
select id from t where i > all (select j from t)
select id, (select max(y.i) from t y where y.j = x.j) / 2 as v from t x
select i / 2 as v from (select i from t union all select m from t) x
select v / 2 as v from (select j as v from t union select n from t) x
select null as v union all select null union all select 1
select d as v from t union all select ts from t
select d as v from t union all select '2020-01-01'
select j from t except select n from t
select j from t intersect select n from t
select j from t union select n from t order by 1 limit 2
(select id from t order by id limit 1) union all (select id from t order by id desc limit 1)
with x (p, q) as (select i, j from t) select p / q as v from x
with x as (select i from t), y as (with x as (select j as i from t) select i from x) select * from y
with recursive x as (select 1 as v union all select v + 1 from x where v < 4) select v / 2 as h from x
select * from (values (1, 'a'), (2.5, null)) v (p, q)
select p / 2 as h from generate_series(1, 5) g (p)
select p from generate_series(date '2024-01-31', date '2024-02-02', interval '1 day') g (p)
select * from range(3)
select id, unnest(array[i, j]) as v from t
select id, explode(array(i, j)) as v from t
select id, v from t, unnest(array[i, j]) x (v)
select "s" as "Mixed Case", 1 as "order" from t
select 1 as one where false
