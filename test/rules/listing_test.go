package rules

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// listAPI returns a line for each name that another module can use. It goes
// by syntax alone, since checking types would mean compiling the CDK.
func listAPI(t *testing.T) (lines []string) {
	t.Helper()
	eachFile(t, func(name string) {
		if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") || strings.Contains("/"+name, "/internal/") {
			return
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(root, name), nil, parser.SkipObjectResolution)
		must(t, err)
		if file.Name.Name != "main" {
			lines = append(lines, listFile(path.Dir(name), file)...)
		}
	})
	slices.Sort(lines)
	return lines
}

type lister struct {
	pkg   string
	lines []string
	// imports has the paths by the names that the file uses.
	imports map[string]string
}

func listFile(pkg string, file *ast.File) []string {
	l := &lister{pkg: pkg, imports: map[string]string{}}
	for _, spec := range file.Imports {
		imported := strings.Trim(spec.Path.Value, `"`)
		name := path.Base(regexp.MustCompile(`/v\d+$`).ReplaceAllString(imported, ""))
		if spec.Name != nil {
			name = spec.Name.Name
		}
		l.imports[name] = strings.TrimPrefix(imported, module)
	}
	for _, declaration := range file.Decls {
		switch d := declaration.(type) {
		case *ast.FuncDecl:
			l.function(d)
		case *ast.GenDecl:
			for _, spec := range d.Specs {
				switch s := spec.(type) {
				case *ast.TypeSpec:
					l.named(s)
				case *ast.ValueSpec:
					l.values(d.Tok, s)
				}
			}
		}
	}
	return l.lines
}

func (l *lister) add(parts ...string) {
	l.lines = append(l.lines, l.pkg+": "+strings.Join(strings.Fields(strings.Join(parts, " ")), " "))
}

// spell writes a type or a value with its packages' whole paths, and without the names of parameters.
func (l *lister) spell(e ast.Expr) string {
	if e == nil {
		return ""
	}
	ast.Inspect(e, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.SelectorExpr:
			if name, is := n.X.(*ast.Ident); is && l.imports[name.Name] != "" {
				name.Name = l.imports[name.Name]
			}
		case *ast.FuncType:
			unname(n.Params)
			unname(n.Results)
		}
		return true
	})
	return types.ExprString(e)
}

func unname(fields *ast.FieldList) {
	if fields == nil {
		return
	}
	var bare []*ast.Field
	for _, f := range fields.List {
		bare = append(bare, slices.Repeat([]*ast.Field{{Type: f.Type}}, max(1, len(f.Names)))...)
	}
	fields.List = bare
}

func (l *lister) function(d *ast.FuncDecl) {
	receiver := ""
	if d.Recv != nil {
		receiver = l.spell(d.Recv.List[0].Type)
		if !ast.IsExported(strings.TrimPrefix(receiver, "*")) {
			return
		}
		receiver = "(" + receiver + ")"
	}
	if d.Name.IsExported() {
		l.add("func", receiver, d.Name.Name+strings.TrimPrefix(l.spell(d.Type), "func"))
	}
}

func (l *lister) named(s *ast.TypeSpec) {
	fields, isStruct := s.Type.(*ast.StructType)
	switch {
	case !s.Name.IsExported():
		return
	case s.Assign.IsValid():
		l.add("type", s.Name.Name, "=", l.spell(s.Type))
		return
	case !isStruct:
		l.add("type", s.Name.Name, l.spell(s.Type))
		return
	}
	l.add("type", s.Name.Name, "struct")
	for _, f := range fields.Fields.List {
		spelled, tag := l.spell(f.Type), ""
		if f.Tag != nil {
			tag = f.Tag.Value
		}
		// A seal has nothing that is exported.
		if f.Names == nil && spelled != "seal" {
			l.add("type", s.Name.Name, "embeds", spelled, tag)
		}
		for _, name := range f.Names {
			if name.IsExported() {
				l.add("type", s.Name.Name, "field", name.Name, spelled, tag)
			}
		}
	}
}

func (l *lister) values(kind token.Token, s *ast.ValueSpec) {
	for i, name := range s.Names {
		switch {
		case !name.IsExported():
		case i < len(s.Values):
			l.add(kind.String(), name.Name, l.spell(s.Type), "=", l.spell(s.Values[i]))
		default:
			l.add(kind.String(), name.Name, l.spell(s.Type))
		}
	}
}

func TestListingTellsWhatCallersSee(t *testing.T) {
	file, err := parser.ParseFile(token.NewFileSet(), "", `package p
		import (hidden "`+module+`internal/config"; "io")
		const A, b Kind = "a", "b"
		type T struct { io.Writer; X, y func(n int) `+"`json:\"x\"`"+` }
		type u struct { X int }
		func (u) M() {}
		func (t *T) M(a, b *hidden.Config) (err error) { return }`, 0)
	must(t, err)
	want := "[p: const A Kind = \"a\" p: type T struct p: type T embeds io.Writer p: type T field X func(int) `json:\"x\"`" +
		" p: func (*T) M(*internal/config.Config, *internal/config.Config) error]"
	if got := fmt.Sprint(listFile("p", file)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
