package supervisor

import (
	"strings"
	"testing"
	"time"
)

func TestClassAndTimeoutAreFoundInAnyPayload(t *testing.T) {
	for _, c := range []struct {
		body, class string
		timeout     time.Duration
	}{
		{`{"displayName":"App\\Mail","job":"j","timeout":30,"data":{}}`, `App\Mail`, 30 * time.Second},
		{`{"data":{"timeout":1,"displayName":"inner"},"timeout":"0.5","job":"j"}`, "j", 500 * time.Millisecond},
		{`{"displayName":7,"job":"a\nb","timeout":null,"data":"\"timeout\":1"}`, "a b", time.Minute},
		{`{"timeout":0}`, "", 0},
		{`{"timeout":-1}`, "", 0},
		{`{"timeout":"NaN"}`, "", 0},
		{`{"timeout":1e300}`, "", 1e9 * time.Second},
		{`{"timeout":[1]}`, "", time.Minute},
		{`{"data":` + strings.Repeat("[", 1<<20), "", time.Minute},
		{"\xff", "", time.Minute},
	} {
		if class, timeout := readPayload([]byte(c.body), 60); class != c.class || timeout != c.timeout {
			t.Errorf("%.80s gives %q and %s, want %q and %s", c.body, class, timeout, c.class, c.timeout)
		}
	}
}
