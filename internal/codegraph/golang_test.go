package codegraph_test

import (
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph"
	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/graphtest"
)

const goMod = "-- go.mod --\nmodule example.com/shop // the module\n"

const shopArchive = `-- store/store.go --
package store

import (
	"context"
	"os"
	"strings"
)

type Saver interface {
	Save(ctx context.Context, key string) error
}

type Disk struct{ log strings.Builder }

func (d *Disk) Save(_ context.Context, key string) error { return check(key) }
func (d *Disk) Close() error                             { return nil }
func (d *Disk) String() string                           { return d.log.String() }

type Memory struct{}

func (Memory) Save(context.Context, string) error { return nil }

type Game struct{}

func (Game) Save(slot int) {}

// check(key) is named in this comment.
func check(key string) error {
	f, err := os.Open("check(key)")
	defer f.Close()
	return err
}

func Open() *Disk { return &Disk{} }
-- store/store_test.go --
package store

func TestCheck() { check("") }

var Check = func(key string) error { return check(key) }
-- store/api_test.go --
package store_test

import "example.com/shop/store"

func TestAPI() { store.Open().Close(); store.Check("") }
-- main.go --
package main

import db "example.com/shop/store"

type cached struct{ *db.Disk }

func persist(s db.Saver) { s.Save(nil, "a") }

func main() {
	c := cached{db.Open()}
	later := func() { c.Save(nil, "b") }
	later()
	db.Game{}.Save(len("slot"))
	persist(db.Saver(c))
}`

func TestGoModule(t *testing.T) {
	for name, archive := range map[string]string{"go.mod": goMod + shopArchive, "no go.mod": shopArchive} {
		t.Run(name, func(t *testing.T) {
			graphtest.AssertEdges(t, codegraph.New(), graphtest.NewTree(archive),
				"main.main calls store.Open, store.Disk.Save, store.Game.Save, main.persist",
				"persist calls store.Saver.Save, store.Disk.Save, store.Memory.Save",
				"Disk.Save is called by main.main, main.persist",
				"Game.Save is called by main.main",
				"Saver.Save is called by main.persist",
				"check is called by store.Disk.Save, store.TestCheck, store.Check",
				"Check is called by store_test.TestAPI",
				"check calls os.Open, f.Close",
				"Disk.Close is called by store_test.TestAPI",
				"Disk.String is called by",
			)
		})
	}
}

func TestGoLanguage(t *testing.T) {
	for name, testCase := range map[string]struct {
		archive    string
		assertions []string
	}{
		"generics": {`-- a.go --
package a

import "slices"

type List[T any] struct{ items []T }

func (l *List[T]) Push(v T) { l.grow() }
func (l *List[_]) grow()    {}

type Pusher[T any] interface{ Push(T) }
type Namer interface{ Name() string }
type user struct{}

func (user) Name() string { return "" }

func First[T any](s []T) T     { return s[0] }
func greet[N Namer](n N)       { n.Name() }
func fill(p Pusher[int])       { p.Push(1) }
func viaExternal(users []user)  { slices.Clone(users)[0].Name() }
func use(l *List[user], table []func()) {
	l.Push(user{})
	First[user](l.items).Name()
	table[0]()
}`, []string{
			"use calls a.List.Push, a.First, a.user.Name",
			"List[T].Push is called by a.use, a.fill",
			"grow is called by a.List.Push",
			"user.Name is called by a.use, a.greet, a.viaExternal~",
		}},
		"interfaces of the standard library": {`-- a.go --
package a

import (
	"io"
	"net/http"
	"os"
)

type W struct{}
type Odd struct{}
type Stream interface {
	io.Writer
	Flush()
}

func (W) Write(p []byte) (int, error)                      { return 0, nil }
func (W) Flush()                                           {}
func (W) ServeHTTP(w http.ResponseWriter, r *http.Request) { w.Write(nil); w.Header().Flush() }
func (Odd) Write(text string)                              {}
func (Odd) Flush()                                         {}

func plain(w io.Writer)    { w.Write(nil) }
func embedded(s Stream)    { s.Write(nil); s.Flush() }
func concrete(f *os.File)  { f.Write(nil) }
func serve(h http.Handler) { h.ServeHTTP(nil, nil) }`, []string{
			"W.Write is called by a.plain, a.embedded",
			"W.Flush is called by a.embedded",
			"Odd.Write is called by",
			"Odd.Flush is called by",
			"serve calls h.ServeHTTP, a.W.ServeHTTP",
		}},
		"shadowing and initialisers": {`-- a.go --
package a

var (
	table = map[string]int{"a": load()}
	n     = 1
)

func load() int          { return 0 }
func init()              { load() }
func hidden(load func()) { load() }`, []string{"load is called by a.table, a.init", "hidden calls"}},
		"build variants": {goMod + `-- sys/run.go --
package sys

func Run() { open().close() }
-- sys/open_unix.go --
//go:build unix

package sys

type file struct{ fd descriptor }
type descriptor int

func open() file          { return file{} }
func (f file) close()     { f.fd.release() }
func (descriptor) release() {}
-- sys/open_windows.go --
package sys

type file struct{ h handle }
type handle int

func open() file        { Elevate(); return file{} }
func (f file) close()   { f.h.release() }
func (handle) release() {}
func Elevate()          {}
-- sys/gen.go --
//go:build ignore

package main

func main() { open() }
func open() {}
-- main_windows.go --
package main

import "example.com/shop/sys"

func start() { sys.Elevate() }`, []string{
			"sys.open is called by sys.Run",
			"close calls sys.descriptor.release, sys.handle.release",
			"Elevate is called by sys.open, main.start",
			"main.open is called by main.main",
		}},
		"code that does not compile": {goMod + `-- a/a.go --
package a

import (
	"example.com/shop/b"
	"example.com/gone"
)

type T struct{ x gone.Thing }

func broken() {
	first()
	if true {

func (T) M(n int) {}
func first()      {}
func after(t T) {
	t.M("too", "many", undefined)
	t.x.M()
	b.Loop()
}
-- b/b.go --
package b

import "example.com/shop/a"

func Loop() a.T { var t a.T; t.M(); return t }`, []string{
			"first is called by a.broken",
			"T.M is called by a.after, b.Loop",
			"Loop is called by a.after",
		}},
		"standard library layout": {`-- go.mod --
module std
-- errors/errors.go --
package errors

func New() error { return nil }
-- vendor/golang.org/x/idna/idna.go --
package idna

func ToASCII() {}
-- net/net.go --
package net

import (
	"errors"
	"golang.org/x/idna"
)

func Dial() { errors.New(); idna.ToASCII() }`, []string{"errors.New is called by net.Dial", "ToASCII is called by net.Dial"}},
		"a directory named like a standard package": {`-- errors/errors.go --
package errors

func New() error { return nil }
-- main.go --
package main

import "errors"

func main() { errors.New() }`, []string{"New is called by"}},
		"renamed, dot and misnamed imports": {goMod + `-- go-util/u.go --
package helpers

func Help() {}
-- a/a.go --
package a

import . "example.com/shop/go-util"

func A() { Help() }
-- b/b.go --
package b

import "example.com/shop/go-util"

func B() { helpers.Help() }`, []string{"Help is called by a.A, b.B"}},
	} {
		t.Run(name, func(t *testing.T) {
			graphtest.AssertEdges(t, codegraph.New(), graphtest.NewTree(testCase.archive), testCase.assertions...)
		})
	}
}

// A trace succeeds, with no analysis error, after any few bytes are deleted from a file.
func TestGoWithDeletedBytes(t *testing.T) {
	for offset := len("-- store/store.go --\n"); offset < strings.Index(shopArchive, "-- store/store_test")-9; offset += 2 {
		tree := graphtest.NewTree(goMod + shopArchive[:offset] + shopArchive[offset+1+offset%7:])
		trace, err := codegraph.New().Trace(t.Context(), tree, codegraph.Query{Target: "main.main", Depth: 4, Dependencies: true})
		if err != nil || len(trace.Edges) == 0 || strings.Contains(strings.Join(trace.Notes, ""), "failed") {
			t.Fatalf("deletion at %d: %v, %+v", offset, err, trace)
		}
	}
}

func TestGoFollowsAnAssertionOnAnExternalValue(t *testing.T) {
	graphtest.AssertEdges(t, codegraph.New(), graphtest.NewTree(`-- a.go --
package a
import ("context"; "sync")
type S struct{}
func (*S) Save() {}
var pool sync.Pool
func Direct(ctx context.Context) { ctx.Value(1).(*S).Save() }
func Pooled() { s := pool.Get().(*S); s.Save() }
func Checked(m *sync.Map) { v, _ := m.Load(1); if s, ok := v.(*S); ok { s.Save() } }
func Switched() { switch s := pool.Get().(type) { case *S: s.Save() } }`),
		"S.Save is called by a.Direct, a.Pooled, a.Checked, a.Switched", "Pooled calls pool.Get, a.S.Save")
}
