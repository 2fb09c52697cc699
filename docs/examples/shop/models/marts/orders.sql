select
    o.order_id,
    o.customer_id,
    o.ordered_on,
    o.status,
    {%- for method in ['card', 'transfer', 'voucher'] %}
    sum(case when p.method = '{{ method }}' then p.amount else 0 end) as paid_by_{{ method }},
    {%- endfor %}
    coalesce(sum(p.amount), 0) as amount
from {{ ref('stg_orders') }} o
left join {{ ref('stg_payments') }} p on p.order_id = o.order_id
group by o.order_id, o.customer_id, o.ordered_on, o.status
