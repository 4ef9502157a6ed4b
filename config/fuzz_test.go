package config

import (
	"reflect"
	"strconv"
	"testing"
)

// Whatever a unit accepts is in range, and means the same once it is written out plainly.
func FuzzUnits(f *testing.F) {
	for _, seed := range []string{"1h 30m", ".5", "1.5GiB", "0", "600 / min", "sigterm", "0o22", "never", "1µs"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if duration, err := ParseDuration(text); err == nil {
			again, err := ParseDuration(strconv.FormatInt(int64(duration), 10) + "ns")
			equal(t, []any{duration >= 0, again, err}, []any{true, duration, nil})
		}
		if size, err := ParseSize(text); err == nil {
			again, err := ParseSize(strconv.FormatInt(size, 10) + "B")
			equal(t, []any{size >= 0, again, err}, []any{true, size, nil})
		}
		if rate, err := parseRate(text); err == nil {
			equal(t, rate.Jobs > 0 && rate.Per > 0, true)
		}
		if signal, err := ParseSignal(text); err == nil {
			again, err := ParseSignal(strconv.Itoa(int(signal)))
			equal(t, []any{again, err}, []any{signal, nil})
		}
		if umask, err := parseUmask(text); err == nil {
			equal(t, *umask&^0o777, 0)
		}
	})
}

// An address is read again from its normal form, by the queue and at each reload.
func FuzzSource(f *testing.F) {
	for _, seed := range []string{
		"Bundled", "beanstalkd://a,beanstalkd://[::1]:07/", "Beanstalkd://a,b", "beanstalkd+unix:///a b", "redis://h",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		source, err := ParseSource(text, nil)
		if err != nil {
			return
		}
		if again, err := parseSource(source.URLs); err != nil || !reflect.DeepEqual(again, source) {
			t.Errorf("%q gives %q, and then %q, %v", text, source.URLs, again.URLs, err)
		}
	})
}
