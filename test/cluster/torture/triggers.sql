-- Triggers that fill the tables of witness.sql. With them, the engine writes through the executor.

CREATE FUNCTION witness.keep() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('INSERT INTO witness.%I SELECT ($1).*', TG_TABLE_NAME) USING OLD;
    RETURN NULL;
END
$$;
CREATE TRIGGER keep AFTER DELETE ON wfresume.runs FOR EACH ROW EXECUTE FUNCTION witness.keep();
CREATE TRIGGER keep AFTER DELETE ON wfresume.items FOR EACH ROW EXECUTE FUNCTION witness.keep();
CREATE TRIGGER keep AFTER DELETE ON wfresume.history FOR EACH ROW EXECUTE FUNCTION witness.keep();

CREATE FUNCTION witness.note_move() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.stage IS DISTINCT FROM OLD.stage THEN
        INSERT INTO witness.moves VALUES (NEW.id, current_query());
    END IF;
    RETURN NULL;
END
$$;
CREATE TRIGGER note_move AFTER INSERT OR UPDATE ON wfresume.items
FOR EACH ROW EXECUTE FUNCTION witness.note_move();
