select id as customer_id, full_name, country
from {{ source('shop', 'customers') }}
