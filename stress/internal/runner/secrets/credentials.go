package secrets

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	// credentialName matches short words such as KEY only as whole words, so that KEYBOARD and GIT_AUTHOR_NAME do not match.
	credentialName = regexp.MustCompile(`(?i)TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|(API|ACCESS|PRIVATE)KEY|AUTHORIZATION|CONNECTION_?STRING|(^|_)(KEYS?|PASS|AUTH|CREDS?|PAT|JWT|DSN|COOKIE|BEARER)(_|$)|_PWD$`)
	// linkedValue matches one -X option of -ldflags, in any of its quoting styles.
	linkedValue = regexp.MustCompile(`-X[= ]\s*(?:'[^'=]*=([^']*)'|"[^"=]*=([^"]*)"|[^\s=]*=(?:'([^']*)'|"([^"]*)"|([^\s'"]*)))`)
)

// Credentials returns the values of environment variables whose names suggest a credential, the
// passwords in URL values, and every value that -ldflags -X links into a binary.
func Credentials(env, buildFlags []string) (s Set) {
	var values []string
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		if address, err := url.Parse(value); err == nil {
			password, _ := address.User.Password()
			values = append(values, password)
		}
		if credentialName.MatchString(name) && !isSwitchOrPath(value) {
			values = append(values, value)
		}
		if name == "GOFLAGS" {
			buildFlags = append(slices.Clone(buildFlags), value)
		}
	}
	for _, flag := range buildFlags {
		for _, match := range linkedValue.FindAllStringSubmatch(flag, -1) {
			values = append(values, strings.Join(match[1:], ""))
		}
	}
	for _, value := range values {
		s.Add([][]byte{[]byte(value), []byte(url.QueryEscape(value))})
	}
	return s
}

// isSwitchOrPath exempts variables such as USE_AUTH and TOKEN_FILE, whose values appear in many harmless messages.
func isSwitchOrPath(value string) bool {
	_, notSwitch := strconv.ParseBool(value)
	_, notPath := os.Stat(value)
	return notSwitch == nil || notPath == nil && filepath.IsAbs(value)
}
