-- A stand-in for an ERP, for a second database. It accepts the same order twice.
CREATE TABLE orders (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    reference text NOT NULL,
    amount numeric NOT NULL
);
