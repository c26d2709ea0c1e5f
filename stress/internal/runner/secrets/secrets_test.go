package secrets

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/onsi/gomega/format"
	"pgregory.net/rapid"
)

// printings are the formats in which a test might print a value or a fragment of it.
var printings = map[string]func(value []byte) string{
	"text":       func(v []byte) string { return string(v) },
	"quoted":     func(v []byte) string { return strconv.Quote(string(v)) },
	"base64":     base64.StdEncoding.EncodeToString,
	"base64 URL": base64.RawURLEncoding.EncodeToString,
	"hex":        hex.EncodeToString,
	"spaced hex": func(v []byte) string { return fmt.Sprintf("% X", v) },
	"dump":       hex.Dump,
	"decimals":   func(v []byte) string { return fmt.Sprintf("%d", v) },
	"Go":         func(v []byte) string { return fmt.Sprintf("%#v", v) },
	"Gomega":     func(v []byte) string { return format.Object(v, 1) },
}

func TestWhatIsLeftDoesNotDependOnTheValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		way := rapid.SampledFrom(slices.Sorted(maps.Keys(printings))).Draw(t, "way")
		length := rapid.IntRange(shortest, 80).Draw(t, "length")
		from := rapid.IntRange(0, max(0, length-window)).Draw(t, "from")
		to := rapid.IntRange(min(length, from+window), length).Draw(t, "to")
		before := bytes.Repeat([]byte("_"), rapid.IntRange(0, 5).Draw(t, "offset"))
		masked := func(name string) string {
			value := []byte(rapid.StringMatching(fmt.Sprintf(`[d-t]{%d}`, length)).Draw(t, name))
			var s Set
			s.Add([][]byte{value})
			return s.Mask(printings[way](slices.Concat(before, value[from:to])))
		}
		if one, other := masked("one"), masked("other"); one != other || !strings.Contains(one, Blot) {
			t.Fatalf("got %q and %q", one, other)
		}
	})
}

func TestMask(t *testing.T) {
	var s Set
	s.Add([][]byte{[]byte("LEAK-part-part-part"), []byte("1"), []byte("Type"), []byte("pw42"), []byte("first \"line\" of two\nlast\n"), {1, 2, 200, 201}})
	for text, want := range map[string]string{
		`TypeMeta{} DeviceType x\nType "Type" mypw42s`: `TypeMeta{} DeviceType x\n[secret] "[secret]" my[secret]s`,
		"1 of 12 LEAK":                        "1 of 12 LEAK",
		`<string>: "LEAK-p..." "loading..."`:  `<string>: "[secret]..." "loading..."`,
		`"...rt-part-pa..."`:                  `"...[secret]..."`,
		"  first \"line\" of two\n  last\n":   "  [secret]\n  [secret]\n",
		`{"v":"first \"line\" of two"}`:       `{"v":"[secret]"}`,
		`"\x01\x02\xc8\xc9" [1, 2, 200, 201]`: `"[secret]" [[secret]]`,
	} {
		if got := s.Mask(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func BenchmarkMask(b *testing.B) {
	var s Set
	for i := range 100 {
		sum := sha256.Sum256([]byte{byte(i)})
		s.Add([][]byte{bytes.Repeat([]byte(hex.EncodeToString(sum[:])), 30)})
	}
	for _, lines := range []int{2_000, 20_000} {
		text := strings.Repeat(`2030-01-02T03:04:05Z INFO Reconciling {"controller": "packer", "reconcileID": "0f8fad5b-d9cb-469f-a165-70867728950e"}`+"\n", lines)
		b.Run(strconv.Itoa(lines), func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				s.Mask(text)
			}
		})
	}
}

func TestCredentials(t *testing.T) {
	env := []string{
		"GITHUB_TOKEN=LEAK-token", "PGPASSWORD=LEAK p@ss", "AWS_SECRET_ACCESS_KEY=LEAK-aws", "db_pass=LEAK-lower", "npm_config__authToken=LEAK-npm",
		"DATABASE_URL=postgres://app:LEAK-url@db/orders", "GOFLAGS=-mod=mod '-ldflags=-X=main.key=LEAK-goflags'",
		"PWD=/home/shop", "KEYBOARD=dvorak", "GIT_AUTHOR_NAME=someone", "USE_AUTH=true", "TOKEN_FILE=" + t.TempDir(),
	}
	s := Credentials(env, []string{"-race", `-ldflags=-s -X main.a=LEAK-linked -X 'main.b=LEAK two' -X main.c='LEAK 3rd'`})
	for _, value := range []string{"LEAK-token", "LEAK p@ss", "LEAK+p%40ss", "LEAK-aws", "LEAK-lower", "LEAK-npm", "LEAK-url", "LEAK-goflags", "LEAK-linked", "LEAK two", "LEAK 3rd"} {
		if got := s.Mask(value); got != Blot {
			t.Errorf("%s became %s", value, got)
		}
	}
	if text := "/home/shop dvorak someone true main.a -s db/orders " + env[len(env)-1]; s.Mask(text) != text {
		t.Errorf("got %s", s.Mask(text))
	}
}
