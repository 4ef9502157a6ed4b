name: invoices
queue: bundled # serves the beanstalkd protocol on 127.0.0.1:11300, where config/queue.php points
pools:
  default:
    command: php artisan queue:work --queue=high,default
    mode: laravel
    numprocs: 2
