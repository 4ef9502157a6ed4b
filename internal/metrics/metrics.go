// Package metrics serves /metrics. It keeps no counts of its own: each scrape reads those that the supervisor and the
// queues keep anyway, so no job pays for it.
package metrics

import (
	"net/http"
	"runtime"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/beanrow/beanrow/internal/jobs"
	"github.com/beanrow/beanrow/supervisor"
)

// Reading is an instance at one moment.
type Reading struct {
	Name, Version string
	Pools         []supervisor.PoolStatus
	Census        jobs.Census
}

// maxScrapes bounds the work that callers without a token can cause at once.
const maxScrapes = 4

// Handler answers each scrape with a fresh reading.
func Handler(read func() Reading) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(&collector{read: read}, collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	registry.MustRegister(prometheus.NewGaugeFunc(
		prometheus.GaugeOpts{Name: "go_goroutines", Help: "Goroutines in the supervisor."},
		func() float64 { return float64(runtime.NumGoroutine()) }))
	// A gzip writer would take more memory than all else here.
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes, DisableCompression: true})
}

type collector struct {
	read  func() Reading
	tubes tubeLabels
}

// Describe names nothing, which spares the registry a reading at the start.
func (*collector) Describe(chan<- *prometheus.Desc) {}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	r := c.read()
	sink(out).gauge(info, 1, r.Name, r.Version)
	for _, pool := range r.Pools {
		sink(out).pool(pool)
	}
	sink(out).queues(r, &c.tubes)
}

var info = describe("info", "Always 1.", "name", "version")

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("beanrow_"+name, help, labels, nil)
}

// sink takes the series of one scrape.
type sink chan<- prometheus.Metric

func (s sink) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	s <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

func (s sink) flag(desc *prometheus.Desc, set bool, labels ...string) {
	s.gauge(desc, map[bool]float64{true: 1}[set], labels...)
}

func (s sink) counter(desc *prometheus.Desc, value int64, labels ...string) {
	s <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(value), labels...)
}

func (s sink) histogram(desc *prometheus.Desc, h supervisor.Histogram, labels ...string) {
	within, count := map[float64]uint64{}, uint64(0)
	for i, n := range h.Buckets {
		if count += n; i < len(supervisor.Bounds) {
			within[supervisor.Bounds[i].Seconds()] = count
		}
	}
	s <- prometheus.MustNewConstHistogram(desc, count, h.Seconds, within, labels...)
}
