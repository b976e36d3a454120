-- The workflow that worker.py and worker.js serve.
SELECT wf_define('purchase', '{
  "notices": ["gate_opened"],
  "stages": [
    {"name": "approve", "type": "gate", "approvers": ["group:buyers"], "timeout": "3 days"},
    {"name": "order",   "type": "effect", "recovery": "lookup"},
    {"name": "notify",  "type": "task"}
  ]}');
