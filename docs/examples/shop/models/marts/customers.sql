select
    c.customer_id,
    c.full_name,
    c.country,
    min(o.ordered_on) as first_ordered_on,
    count(o.order_id) as order_count,
    coalesce(sum(o.amount), 0) as lifetime_value
from {{ ref('stg_customers') }} c
left join {{ ref('orders') }} o on o.customer_id = c.customer_id and o.status <> 'returned'
group by c.customer_id, c.full_name, c.country
