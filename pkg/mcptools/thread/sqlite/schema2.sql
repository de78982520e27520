-- Version 2 adds these objects to version 1.

-- A link outlives its thread, so that Finish can detect that the thread was deleted.
CREATE TABLE links (
	call TEXT PRIMARY KEY,
	thread TEXT NOT NULL, -- threads.id
	expires INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX links_thread ON links (thread);
CREATE INDEX links_expires ON links (expires);

CREATE TRIGGER delete_linked_results AFTER DELETE ON threads BEGIN
	DELETE FROM calls WHERE pages > 0 AND id IN (SELECT call FROM links WHERE thread = old.id);
END;
