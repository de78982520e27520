package sqlite

import (
	"database/sql"
	_ "embed"
	"fmt"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread/internal/record"
)

const (
	schemaVersion = 2          // stored in PRAGMA user_version
	applicationID = 0x45584d43 // "EXMC"
)

var (
	//go:embed schema1.sql
	schema1 string
	//go:embed schema2.sql
	schema2 string
)

// migrateSchema creates or upgrades the schema. The upgrade is one transaction that
// reads the version again, so it is safe under a crash and under concurrent processes.
// It reports whether it deleted any result.
func (c *conn) migrateSchema() (deletedResults bool, err error) {
	var version int
	if err := c.runTransaction(readTransaction, func() { version = c.readSchemaVersion() }); err != nil || version == schemaVersion {
		return false, err
	}
	if version == 0 {
		// An empty database has no data for an fsync to protect.
		if _, err := c.db.Exec("PRAGMA synchronous = off; PRAGMA page_size = 4096; PRAGMA journal_mode = wal; PRAGMA synchronous = normal"); err != nil {
			return false, err
		}
	}
	err = c.runTransaction(writeTransaction, func() {
		version := c.readSchemaVersion()
		if version < 1 {
			c.execScript(fmt.Sprintf("%s PRAGMA application_id = %d", schema1, applicationID))
		}
		if version < 2 {
			c.execScript(schema2 + "PRAGMA user_version = 2")
		}
		if version == 1 {
			deletedResults = c.linkVersion1Results()
		}
	})
	return deletedResults, err
}

// linkVersion1Results links each result to the thread that its first page specifies.
// It deletes the results whose thread no longer exists, and reports whether there were any.
func (c *conn) linkVersion1Results() (deletedResults bool) {
	threadIDs := map[string]string{} // by call id
	var callID string
	var firstPage sql.RawBytes
	c.forEachRow(`SELECT call, text FROM pages WHERE number = 1`, nil, func() {
		if threadID := record.ParseThreadID(firstPage); threadID != "" {
			threadIDs[callID] = threadID
		}
	}, &callID, &firstPage)
	for callID, threadID := range threadIDs {
		c.exec(`INSERT INTO links SELECT id, ?, expires FROM calls WHERE id = ?`, threadID, callID)
	}
	return c.exec(`DELETE FROM calls WHERE id IN (SELECT call FROM links WHERE thread NOT IN (SELECT id FROM threads))`)
}

// readSchemaVersion returns 0 for an empty database. It fails the transaction if
// the database belongs to another application or has a newer schema.
func (c *conn) readSchemaVersion() (version int) {
	var application, schemaChangeCount int
	c.queryRow("PRAGMA user_version", nil, &version)
	c.queryRow("PRAGMA application_id", nil, &application)
	c.queryRow("PRAGMA schema_version", nil, &schemaChangeCount)
	switch {
	case c.err != nil, schemaChangeCount == 0 && version == 0:
	case application != applicationID:
		c.err = errOtherApplication
	case version > schemaVersion:
		c.err = fmt.Errorf("%w: its schema version is %d, and this release supports up to %d", errNewerSchema, version, schemaVersion)
	}
	return version
}

func (c *conn) execScript(script string) {
	if c.err == nil {
		_, c.err = c.db.Exec(script)
	}
}
