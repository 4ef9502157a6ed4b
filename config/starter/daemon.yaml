pools:
  default:
    # Takes the connection, the queues and the flags that you use today.
    command: php artisan queue:work
    mode: daemon # once QUEUE_CONNECTION is beanstalkd or redis, use "mode: laravel"
    stop_timeout: 65s # keep it above the timeout of your longest job
    numprocs: 2
    # max_time: 1h

# schedules:
#   laravel: {cron: "* * * * *", command: php artisan schedule:run, overlap: true}
