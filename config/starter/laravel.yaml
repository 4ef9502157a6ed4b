pools:
  default:
    # Takes the connection, the queues and the flags that you use today.
    command: php artisan queue:work
    mode: laravel # for a beanstalkd or Redis connection; use "daemon" for any other
    numprocs: 2 # or {min: 1, max: 20} to follow the backlog
    # max_jobs: 1000
    # max_time: 1h

# schedules:
#   laravel: {cron: "* * * * *", command: php artisan schedule:run, overlap: true}
