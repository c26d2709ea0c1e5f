version: 1
suppressions:
- id: f0123456789a
  reason: being fixed
  expires: 2030-01-31
