sources:
  - name: shop
    description: Tables that the web shop exports.
    schema: "{{ target.schema }}_raw"
    config:
      loaded_at_field: loaded_at
      freshness:
        warn_after: {count: 12, period: hour}
        error_after: {count: 24, period: hour}
    tables:
      - name: customers
        identifier: raw_customers
        config:
          freshness:
            warn_after: {count: 7, period: day}
            error_after: null
      - name: orders
        identifier: raw_orders
        columns:
          - name: id
            data_tests: [unique, not_null]
      - name: payments
        identifier: raw_payments
