\echo Use "CREATE EXTENSION wfresume" to load this file. \quit

CREATE SCHEMA wfresume;
COMMENT ON SCHEMA wfresume IS 'Private tables and helpers of wfresume; use the wf_* functions and views.';

