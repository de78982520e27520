-- Schema version 1. Times are Unix microseconds.
--
-- When SQLite moves a row it can leave a stale copy of the row's first page,
-- which secure_delete misses. Overflow pages never move, so one page of padding
-- precedes every column that contains text from a user or a model.

CREATE TABLE threads (
	key INTEGER PRIMARY KEY,
	id TEXT NOT NULL UNIQUE,
	tool TEXT NOT NULL,
	model TEXT NOT NULL,
	turns INTEGER NOT NULL,
	updated INTEGER NOT NULL,
	expires INTEGER NOT NULL
);
CREATE INDEX threads_updated ON threads (updated);
CREATE INDEX threads_expires ON threads (expires);

CREATE TABLE turns (
	thread INTEGER NOT NULL REFERENCES threads ON DELETE CASCADE,
	number INTEGER NOT NULL,
	padding BLOB DEFAULT (zeroblob(4096)),
	title TEXT, -- of the thread, in turn 1
	record BLOB NOT NULL,
	PRIMARY KEY (thread, number)
);

CREATE TABLE calls (
	id TEXT PRIMARY KEY,
	progress TEXT NOT NULL DEFAULT '',
	beat INTEGER NOT NULL DEFAULT 0,
	cancelled INTEGER NOT NULL DEFAULT 0,
	pages INTEGER NOT NULL DEFAULT 0,
	failed INTEGER NOT NULL DEFAULT 0,
	expires INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX calls_expires ON calls (expires);

CREATE TABLE pages (
	call TEXT NOT NULL REFERENCES calls ON DELETE CASCADE,
	number INTEGER NOT NULL,
	padding BLOB DEFAULT (zeroblob(4096)),
	text TEXT NOT NULL,
	PRIMARY KEY (call, number)
);

CREATE TABLE holdings (
	call TEXT PRIMARY KEY,
	usd REAL NOT NULL,
	expires INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE spend (
	day TEXT,
	provider TEXT,
	model TEXT,
	tool TEXT,
	calls INTEGER NOT NULL,
	input INTEGER NOT NULL,
	cached INTEGER NOT NULL,
	output INTEGER NOT NULL,
	usd REAL NOT NULL,
	unpriced INTEGER NOT NULL,
	estimated INTEGER NOT NULL,
	PRIMARY KEY (day, provider, model, tool)
) WITHOUT ROWID;
