package redisurl

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestEachFormIsReadAndWrittenBack(t *testing.T) {
	one := []string{"h:6379"}
	for text, want := range map[string]URL{
		"redis://h":                   {Addrs: one},
		" Valkey://H:6379/ ":          {Addrs: one},
		"redis://[::1]:7/3":           {Addrs: []string{"[::1]:7"}, Database: 3},
		"redis://s3cret@h":            {Addrs: one, Password: "s3cret"},
		"redis://u:s3cret%25@h?db=2":  {Addrs: one, User: "u", Password: "s3cret%", Database: 2},
		"redis://:s3cret/#?@+:=@h/0":  {Addrs: one, Password: "s3cret/#?@+:="},
		"redis+unix://s3cret@/a%40 b": {Socket: "/a@ b", Password: "s3cret"},
		"redis+unix:///r.sock?db=1":   {Socket: "/r.sock", Database: 1},
		"redis+cluster://b:2,a:1,b:2": {Addrs: []string{"a:1", "b:2"}, Cluster: true},
		"rediss+sentinel://a,b:1/my%20jobs/4?sentinel_password=s3cret@x": {
			Addrs: []string{"a:26379", "b:1"}, TLS: true, Master: "my jobs", Database: 4, SentinelPassword: "s3cret@x",
		},
		"rediss://h?ca=/ca&cert=/c&key=/k&server_name=n&verify=false": {
			Addrs: one, TLS: true, CA: "/ca", Cert: "/c", Key: "/k", ServerName: "n", Unverified: true,
		},
		"redis://h?layout=laravel&prefix=app_&lease=90": {
			Addrs: one, Layout: Laravel, Prefix: "app_", Lease: 90 * time.Second,
		},
		"redis://h?delay_set.mail=later": {Addrs: one, DelaySets: map[string]string{"mail": "later"}},
		"redis://h?delay_set=*:later":    {Addrs: one, DelaySet: "*:later"},
	} {
		for _, text := range []string{text, want.Encode()} {
			if got, err := Parse(text); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s gave %#v, %v", text, got, err)
			}
		}
		if strings.Contains(want.String(), "s3cret") {
			t.Errorf("%s shows the password", want)
		}
	}
}

func TestMistakesAreNamedAndNotQuoted(t *testing.T) {
	for text, want := range map[string]string{
		"redis:s3cret":                            "starts with redis://",
		"redis+ring://s3cret@h":                   "starts with redis://",
		"redis://:s3cret%@h":                      "%25",
		"redis://u:s3cret":                        "HOST:PORT",
		"redis://:s3cret?a=b@h":                   "HOST:PORT",
		"redis://h:65536":                         "HOST:PORT",
		"redis://h/s3cret":                        "must be a number",
		"redis://a,b":                             "several Redis servers",
		"redis+unix://r.sock":                     "absolute path",
		"redis+sentinel://a":                      "name the master",
		"redis+cluster://a/1":                     "only database 0",
		"redis://h?password=s3cret":               "unknown option",
		"redis://h?db=1&db=2":                     "twice",
		"redis://h?ca=/ca":                        "need TLS",
		"rediss://h?ca=ca.pem":                    "absolute paths",
		"redis://h?sentinel_password=s3cret":      "need redis+sentinel",
		"redis://h?layout=hash":                   "list or laravel",
		"redis://h?lease=-5s":                     "at least 1s",
		"redis://h?delay_set=*":                   "its own delay set",
		"redis://h?layout=laravel&delay_set=*:at": "remove delay_set",
	} {
		_, err := Parse(text)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}

// The config hands the encoded form to the queue, so it must name the same server with the same passwords.
func FuzzParse(f *testing.F) {
	f.Add("redis://u:p/#?@+:=@[::1]:7/3?layout=laravel&prefix=a%20b&lease=1.5")
	f.Add("rediss+sentinel://a,b:1/my%20jobs/4?sentinel_password=p@x&verify=0&ca=/ca")
	f.Add("valkey+unix://p@/a%40 b?db=1&delay_set.mail=later&delay_set=*:at")
	f.Add("redis+cluster://b:2,a:1,b:2")
	f.Fuzz(func(t *testing.T, text string) {
		u, err := Parse(text)
		if err != nil {
			return
		}
		if u.Layout == List { // the default, which is not written
			u.Layout = ""
		}
		if again, err := Parse(u.Encode()); err != nil || !reflect.DeepEqual(again, u) {
			t.Errorf("%q gives %#v, and then %#v, %v", text, u, again, err)
		}
	})
}
