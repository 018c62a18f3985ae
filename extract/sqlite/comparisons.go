package sqlite

import (
	"slices"
	"strings"
)

var (
	// beforeTerm is the words that stand between one comparison and the next.
	beforeTerm = strings.Fields(`select all distinct from where having on and or when then else as by asc desc group window
		order limit join natural inner left right full cross ,`)
	comparisonWords = strings.Fields("= < > ! is not in between")
	arithmetic      = strings.Fields("+ - * / %")
)

// comparison is a condition such as "a < b", "a NOT IN (b, c)" or "a BETWEEN b AND c".
type comparison struct {
	left       phrase
	operator   string // in lower case, without spaces
	right      []phrase
	start, end int // in the SQL
}

func (c comparison) isList() bool { return c.operator == "in" || c.operator == "notin" }

// comparisons returns those that stand in a phrase itself, outside any parentheses.
func (p phrase) comparisons() (found []comparison) {
	terms := withoutDistinctFrom(p).split(beforeTerm...)
	for i, term := range terms {
		for term.at(0).Is("not") {
			term = term[1:]
		}
		left, _, _ := term.cut(comparisonWords...)
		c, rest := comparison{left: left, start: term.at(0).Start}, term[len(left):]
		for ; rest.at(0).isAny(comparisonWords...); rest = rest[1:] {
			c.operator += rest[0].key()
		}
		c.right = []phrase{rest}
		switch c.operator {
		case "=", "==", "<>", "!=", "<", "<=", ">", ">=", "is", "isnot":
		case "in", "notin":
			if list := rest.at(0).inner; !list.isSelect() {
				c.right = list.split(",")
			}
		case "between", "notbetween":
			rest = terms[min(i+1, len(terms)-1)]
			c.right = append(c.right, rest)
		default:
			continue
		}
		if _, _, chained := rest.cut(comparisonWords...); !chained && len(left) > 0 && len(rest) > 0 {
			c.end = rest[len(rest)-1].end
			found = append(found, c)
		}
	}
	return found
}

// withoutDistinctFrom leaves IS or IS NOT of each IS [NOT] DISTINCT FROM.
func withoutDistinctFrom(p phrase) (kept phrase) {
	for i, n := range p {
		if (!n.Is("distinct") || !p.at(i+1).Is("from")) && (!n.Is("from") || !p.at(i-1).Is("distinct")) {
			kept = append(kept, n)
		}
	}
	return kept
}

// ownComparisons returns what p[i] compares with what, if it is a CASE or the name of a function that compares.
func (p phrase) ownComparisons(i int) (first phrase, others []phrase) {
	switch n := p[i]; {
	case n.Is("case"):
		branches := n.inner.split("when")
		for _, branch := range branches[1:] {
			value, _, _ := branch.cut("then")
			others = append(others, value)
		}
		return branches[0], others
	case n.isAny("min", "max", "nullif"):
		args := p.at(i + 1).inner.split(",")
		return args[0], args[1:]
	}
	return nil, nil
}

// marks returns the marks whose value an operand may have as it is.
func (p phrase) marks() (marks []node) {
	switch {
	case len(p) == 1 && p[0].mark > 0:
		return p
	case len(p) == 1 && p[0].Is("(") && !p[0].inner.isSelect():
		return p[0].inner.marks()
	case len(p) == 2 && p[0].isAny("coalesce", "ifnull", "min", "max"):
		for _, arg := range p[1].inner.split(",") {
			marks = append(marks, arg.marks()...)
		}
	}
	return marks
}

// row returns the parts of a row value, and nothing for another operand.
func (p phrase) row() []phrase {
	if parts := p.at(0).inner.split(","); len(p) == 1 && p[0].Is("(") && !p[0].inner.isSelect() && len(parts) > 1 {
		return parts
	}
	return nil
}

// inArithmetic reports whether p[i] is added, multiplied or the like. A + that is only a sign leaves text as it is.
func (p phrase) inArithmetic(i int) bool {
	before, after := p.at(i-1), p.at(i+1)
	if slices.ContainsFunc([]node{before, after}, func(n node) bool { return n.isAny("||", "->", "->>") }) {
		return false
	}
	isSign := before.Is("+") && (!endsValue(p.at(i-2)) || p.at(i-2).isAny(beforeTerm...))
	return !isSign && (before.isAny(arithmetic...) || after.isAny(arithmetic...))
}
