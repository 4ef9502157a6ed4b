require 'beaneater'
require 'json'

queue = Beaneater.new("127.0.0.1:#{ARGV[0]}")
tube = queue.tubes['mail.high']
tube.put("żółw\r\n", pri: 5, ttr: 60)
job = tube.reserve(5)
job.touch
job.release(pri: 7)
tube.reserve.bury
kicked = tube.kick(10)[:id].to_i
stats = tube.peek(:ready).stats
job.delete
print JSON.generate([
  job.body.b == "żółw\r\n".b, kicked, stats.tube, stats.reserves, tube.stats.cmd_delete, queue.stats.total_jobs,
  queue.tubes.all.map(&:name)
])
