package foreign

import (
	"os"
	"testing"
)

func TestEndToEnd(t *testing.T) { t.Error(os.WriteFile("ran", nil, 0o600)) }
