package supervisor

import (
	"encoding/json"
	"fmt"
	"reflect"
	"testing"
)

// The shortcut past a job's data finds what a reading of the whole payload does, wherever the app has put that data.
func FuzzPayloadHead(f *testing.F) {
	f.Add(`"App\\Mail"`, `30`, `{"timeout":1,"data":2}`, uint8(0))
	f.Add(`{"timeout":1,"data":2}`, `"5"`, `",\"data\":"`, uint8(1))
	f.Add(`null`, `null`, `[`, uint8(2))
	f.Add(`{"timeout":1}`, `30`, `1`, uint8(2))
	layouts := []string{
		`{"displayName":%[1]s,"job":"j","timeout":%[2]s,"data":%[3]s,"attempts":0}`,
		`{"data":%[3]s,"timeout":%[2]s,"displayName":%[1]s}`,
		`{"job":%[1]s,"data":%[3]s,"timeout":%[2]s}`,
	}
	f.Fuzz(func(t *testing.T, name, timeout, data string, layout uint8) {
		body := fmt.Sprintf(layouts[int(layout)%len(layouts)], name, timeout, data)
		given := []byte(body)
		got := readPayload(given)
		if string(given) != body {
			t.Fatalf("%s became %s", body, given)
		}
		var want payload
		sound := json.Valid([]byte(name)) && json.Valid([]byte(timeout)) && json.Valid([]byte(data))
		if sound && json.Unmarshal(given, &want) == nil && !reflect.DeepEqual(got, want) {
			t.Fatalf("%s gives %v, want %v", body, got, want)
		}
	})
}
