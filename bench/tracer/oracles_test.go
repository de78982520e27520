//go:build peers

package main

import (
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// In each source, "defines:X" labels a function and "calls:X" marks a required call of it.
var oracleCases = []struct {
	fileName string
	command  string
	source   string
}{
	{"main.ts", "node oracles/typescript_oracle.ts DIRECTORY tsconfig.json", `
class Base {
  constructor(readonly size: number) {} // defines:A
  push() { return this } // defines:B
  get length() { return 1 } // defines:C
}
class Derived extends Base {}
const create = () => new Derived(1) // defines:D calls:A
create() // calls:D
  .push() // calls:B
  .length; // calls:C
[1].push(2)
`},
	{"main.py", "python3 oracles/python_oracle.py DIRECTORY", `
class Base:
    def __init__(self): pass # defines:A
    def append(self): pass # defines:B
    @property
    def size(self): return 1 # defines:C
    @classmethod
    def create(cls): return cls() # calls:A
class Derived(Base): pass
value = Derived() # calls:A
value.append() # calls:B
print("é", value.size) # calls:C
[].append(1)
`},
	{"Main.java", "java oracles/JavaOracle.java DIRECTORY . .", `
class Main {
  Main() {} // defines:A
  void add() {} // defines:B
  void add(int count) {}
  static class Derived extends Main {}
  void run() {
    new Main() {} // calls:A
      .add(1); // calls:B
    new Derived();
    new java.util.ArrayList<String>().add("");
  }
}
`},
	{"main.rs", "python3 oracles/rust_oracle.py DIRECTORY main.rs", `
trait Visitor { fn visit(&self); }
struct Printer;
impl Visitor for Printer {
    fn visit(&self) {} // defines:A
}
fn walk<V: Visitor>(visitor: V) { // defines:B
    visitor.visit(); // calls:A
}
fn main() {
    walk::<Printer>(Printer); // calls:B
}
`},
	{"main.c", "python3 oracles/clang_oracle.py DIRECTORY main.c --", `
int next(void);
#define NEXT() next()
#define DISCARD(x)
int next(void) { return 1; } // defines:A
int main(void) {
  DISCARD(next());
#if 0
  next();
#endif
  return NEXT(); // calls:A
}
`},
	{"main.cc", "python3 oracles/clang_oracle.py DIRECTORY main.cc --", `
template <class T> struct Box {
  explicit Box(T) {} // defines:A
  virtual int size() { return 0; } // defines:B
  int operator*() { return 0; }
};
int main() {
  Box<int> box(1); // calls:A
  *box;
  return box
    .size(); // calls:B
}
`},
}

var markerPattern = regexp.MustCompile(`(defines|calls):(\w)`)

func listMarkedEdges(fileName, source string) []edge {
	calleeIDs := map[string]string{}
	var edges []edge
	for index, line := range strings.Split(source, "\n") {
		for _, marker := range markerPattern.FindAllStringSubmatch(line, -1) {
			if site := (position{fileName, index + 1}); marker[1] == "defines" {
				calleeIDs[marker[2]] = site.String()
			} else {
				edges = append(edges, edge{calleeIDs[marker[2]], site})
			}
		}
	}
	slices.SortFunc(edges, compareEdges)
	return edges
}

func TestOraclesFindMarkedCalls(t *testing.T) {
	for _, testCase := range oracleCases {
		t.Run(testCase.fileName, func(t *testing.T) {
			args := strings.Fields(testCase.command)
			args[slices.Index(args, "DIRECTORY")] = writeProject(t, map[string]string{testCase.fileName: testCase.source, "tsconfig.json": "{}"})
			command := exec.CommandContext(t.Context(), args[0], args[1:]...)
			command.Stderr = os.Stderr
			records, err := command.Output()
			if err != nil {
				t.Fatal(err)
			}
			edges, err := parseEdgeFile(string(records))
			if err != nil {
				t.Fatal(err)
			}
			actual := slices.SortedFunc(maps.Keys(edges.listExpectedEdges()), compareEdges)
			if expected := listMarkedEdges(testCase.fileName, testCase.source); !slices.Equal(actual, expected) {
				t.Errorf("required calls are %v, expected %v", actual, expected)
			}
		})
	}
}
