package control

import (
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/beanrow/beanrow/queue"
)

func TestBatchSurvivesAndAJobThatIsCutIsRefused(t *testing.T) {
	batch := []queue.NewJob{
		{Tube: "a", Body: []byte("\x00\xff"), Priority: math.MaxUint32, Delay: time.Hour, TTR: time.Second},
		{Tube: "b", Body: []byte{}, Buried: &queue.Failure{}},
		{Tube: "c", Body: []byte("x"), Buried: &queue.Failure{Reason: "why", Stderr: "how"}},
	}
	if got, err := decodeBatch(encodeBatch(batch)); err != nil || !reflect.DeepEqual(got, batch) {
		t.Fatalf("%+v, %v", got, err)
	}
	for data := encodeBatch(batch[2:]); len(data) > 1; {
		data = data[:len(data)-1]
		if got, err := decodeBatch(data); err == nil {
			t.Fatalf("%q gave %+v", data, got)
		}
	}
}
