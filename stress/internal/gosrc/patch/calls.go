package patch

import (
	"slices"
	"strings"

	"github.com/dave/dst"
)

var (
	writes = []string{"Create", "Update", "Patch", "Apply", "Delete", "DeleteAllOf"}
	reads  = []string{"Get", "List"}
	waits  = []string{"Eventually", "EventuallyWithOffset", "EventuallyWithT", "Consistently", "ConsistentlyWithOffset", "Never"}
)

// nameOf returns the name of the function or method that is called.
func nameOf(call *dst.CallExpr) string {
	switch fun := call.Fun.(type) {
	case *dst.Ident:
		return fun.Name
	case *dst.SelectorExpr:
		return fun.Sel.Name
	}
	return ""
}

// callTo returns the first call under n with one of the names, or nil.
func callTo(n dst.Node, names ...string) *dst.CallExpr {
	for call := range all[*dst.CallExpr](n) {
		if slices.Contains(names, nameOf(call)) {
			return call
		}
	}
	return nil
}

// clientCall is a call of a controller-runtime client, as source text.
type clientCall struct {
	client, ctx, object string
}

// variable is the name at the root of the object's expression.
func (c clientCall) variable() string {
	name, _, _ := strings.Cut(strings.TrimPrefix(c.object, "&"), ".")
	return name
}

// clientCallIn finds a call with one of the names that takes a context and an object.
func (f *file) clientCallIn(n dst.Node, names ...string) (clientCall, bool) {
	for call := range all[*dst.CallExpr](n) {
		method, isMethod := call.Fun.(*dst.SelectorExpr)
		object := 1
		if nameOf(call) == "Get" {
			object = 2
		}
		if isMethod && slices.Contains(names, method.Sel.Name) && len(call.Args) > object {
			return clientCall{strings.TrimSuffix(f.text(method.X), ".Status()"), f.text(call.Args[0]), f.text(call.Args[object])}, true
		}
	}
	return clientCall{}, false
}

// get returns the code that reads the call's object again, into another or the same.
func (f *file) get(c clientCall, into string) string {
	key := f.need("sigs.k8s.io/controller-runtime/pkg/client", "client", "ctrlclient") + "ObjectKeyFromObject(" + c.object + ")"
	return c.client + ".Get(" + c.ctx + ", " + key + ", " + into + ")"
}

// repeatable reports whether statements may run again and again: they neither write nor wait.
func (f *file) repeatable(list []dst.Stmt) bool {
	return !slices.ContainsFunc(list, func(s dst.Stmt) bool {
		_, writing := f.clientCallIn(s, writes...)
		return writing || callTo(s, waits...) != nil
	})
}
