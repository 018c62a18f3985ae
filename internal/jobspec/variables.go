package jobspec

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/partex-project/partex/extract"
	"github.com/partex-project/partex/internal/location"
)

// variableSyntax matches ${NAME}, the escape $${, and a ${ that is neither.
var variableSyntax = regexp.MustCompile(`\$\$\{|\$\{(?:([A-Za-z_][A-Za-z0-9_]*)\})?`)

// bareVariable matches $NAME, as a shell would have it.
var bareVariable = regexp.MustCompile(`(?:^|[^$\w]|_)\$([A-Z][A-Z0-9_]+)(?:[^$\w]|$)`)

// replaceVariables replaces each ${NAME} with what replace makes of the variable's name and value.
func replaceVariables(text string, replace func(name, value string) (string, error)) (string, error) {
	for _, match := range bareVariable.FindAllStringSubmatch(text, -1) {
		if _, isSet := os.LookupEnv(match[1]); isSet {
			return "", fmt.Errorf("a variable is written ${%s}, with braces", match[1])
		}
	}
	var out strings.Builder
	end := 0
	for _, match := range variableSyntax.FindAllStringSubmatchIndex(text, -1) {
		out.WriteString(text[end:match[0]])
		end = match[1]
		if text[match[0]:end] == "$${" {
			out.WriteString("${")
			continue
		}
		if match[2] < 0 {
			return "", fmt.Errorf("a variable is written ${NAME}, and a plain %q as %q", "${", "$${")
		}
		name := text[match[2]:match[3]]
		value, ok := os.LookupEnv(name)
		if !ok {
			return "", fmt.Errorf("the variable %s is not set", name)
		}
		replaced, err := replace(name, value)
		if err != nil {
			return "", err
		}
		out.WriteString(replaced)
	}
	return out.String() + text[end:], nil
}

func expandVariables(text string) (string, error) {
	return replaceVariables(text, func(_, value string) (string, error) { return value, nil })
}

// bindVariables turns the variables in SQL into parameters: ${X} and '${X}' into a value, "${X}" into an identifier.
func (s *Spec) bindVariables(sql string) (string, error) {
	if !strings.Contains(sql, "$") {
		return sql, nil
	}
	tokens, err := location.Dialect(s.From).Tokens(sql)
	if err != nil {
		return "", err
	}
	if err := checkPlaces(tokens); err != nil {
		return "", err
	}
	var out strings.Builder
	for len(tokens) > 0 {
		token := tokens[0]
		for tokens = tokens[1:]; isCode(token) && len(tokens) > 0 && isCode(tokens[0]); tokens = tokens[1:] {
			token.Text += tokens[0].Text
		}
		bound, err := s.bindToken(token)
		if err != nil {
			return "", err
		}
		out.WriteString(bound)
	}
	return out.String(), nil
}

// checkPlaces refuses a variable where SQL takes no bound value, since the server would only report a syntax error.
func checkPlaces(tokens []extract.Token) error {
	code := extract.WithoutSpaces(tokens)
	depth := 0
	for i := 1; i < len(code); i++ {
		before, token := code[i-1], code[i]
		if before.Is("(") {
			depth++
		} else if before.Is(")") {
			depth--
		}
		opensTable := before.Is("join") || before.Is("from") && depth == 0 && (i < 2 || !code[i-2].Is("distinct"))
		switch {
		case strings.HasPrefix(token.Text, "'${") && slices.ContainsFunc(typedLiterals, before.Is):
			return fmt.Errorf("a variable is bound as a parameter, so it cannot follow %s; leave that word out, or use CAST", before.Text)
		case token.Is("$") && i+2 < len(code) && code[i+1].Is("{") && (opensTable || before.Is(".")):
			return fmt.Errorf(`${%s} is bound as a value; where it is a name, write "${%[1]s}"`, code[i+2].Text)
		}
	}
	return nil
}

var typedLiterals = []string{"date", "time", "timestamp", "timestamptz"}

func isCode(token extract.Token) bool {
	return token.Kind == extract.TokenWord || token.Kind == extract.TokenSymbol
}

func (s *Spec) bindToken(token extract.Token) (string, error) {
	if token.Kind == extract.TokenSpace {
		return token.Text, nil
	}
	var param string
	replaced, err := replaceVariables(token.Text, func(name, value string) (string, error) {
		variable := "${" + name + "}"
		if !isCode(token) && token.Text[1:len(token.Text)-1] != variable {
			return "", fmt.Errorf("%s is bound as a parameter, so it cannot be a part of %s; build the text under "+
				"\"param\", and use it as :name or :\"name\"", variable, token.Text)
		}
		param = "env_" + name
		s.setParam(param, value)
		return " :" + param + " ", nil
	})
	switch {
	case err != nil || param == "" || isCode(token):
		return replaced, err
	case token.Kind == extract.TokenIdent:
		return ` :"` + param + `"`, nil
	}
	return " :" + param + " ", nil
}
