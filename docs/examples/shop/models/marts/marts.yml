models:
  - name: orders
    description: One row per order, with what was paid by each method.
    columns:
      - name: order_id
        data_tests: [unique, not_null]
      - name: customer_id
        data_tests:
          - relationships:
              arguments: {to: "ref('stg_customers')", field: customer_id}
      - name: status
        data_tests:
          - accepted_values:
              arguments: {values: [placed, shipped, delivered, returned]}
  - name: customers
    description: One row per customer. Returned orders do not count.
    columns:
      - name: customer_id
        data_tests: [unique, not_null]
