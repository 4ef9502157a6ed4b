package control

import (
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/beanrow/beanrow/queue"
)

// encodeBatch writes the jobs of a put. It is the one request that is not JSON, which takes longer to read than the
// queue takes to store the jobs. Numbers are varints, and a text follows its length.
func encodeBatch(batch []queue.NewJob) []byte {
	size := 0
	for _, job := range batch {
		size += len(job.Tube) + len(job.Body) + 4*binary.MaxVarintLen64
	}
	data := make([]byte, 0, size)
	for _, job := range batch {
		data = appendText(appendText(data, job.Tube), job.Body)
		for _, number := range [...]int64{int64(job.Priority), int64(job.Delay), int64(job.TTR)} {
			data = binary.AppendVarint(data, number)
		}
		if job.Buried == nil {
			data = binary.AppendVarint(data, 0)
		} else {
			data = appendText(appendText(binary.AppendVarint(data, 1), job.Buried.Reason), job.Buried.Stderr)
		}
	}
	return data
}

func appendText[T string | []byte](data []byte, text T) []byte {
	return append(binary.AppendVarint(data, int64(len(text))), text...)
}

// decodeBatch returns jobs whose bodies are parts of data.
func decodeBatch(data []byte) (batch []queue.NewJob, err error) {
	cut := errors.New("it is not a list of jobs")
	number := func() int64 {
		value, size := binary.Varint(data)
		if size <= 0 {
			err = cut
		}
		data = data[max(size, 0):]
		return value
	}
	text := func() (text []byte) {
		if size := number(); size < 0 || size > int64(len(data)) {
			err = cut
		} else {
			text, data = data[:size:size], data[size:]
		}
		return text
	}
	for len(data) > 0 && err == nil {
		if len(batch) == MaxBatchJobs {
			return nil, fmt.Errorf("it has more jobs than the limit of %d", MaxBatchJobs)
		}
		job := queue.NewJob{
			Tube: string(text()), Body: text(),
			Priority: uint32(number()), Delay: time.Duration(number()), TTR: time.Duration(number()),
		}
		if number() != 0 {
			job.Buried = &queue.Failure{Reason: string(text()), Stderr: string(text())}
		}
		batch = append(batch, job)
	}
	return batch, err
}
