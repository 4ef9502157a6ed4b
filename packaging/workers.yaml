# Each key is in /usr/share/doc/beanrow/docs/configuration.md.
#   Check this file:      beanrow check -c /etc/beanrow/workers.yaml
#   Start beanrow:        systemctl enable --now beanrow
#   Apply a change:       systemctl reload beanrow
#   Convert supervisord:  beanrow import /etc/supervisor/supervisord.conf
name: system # jobs are kept in /var/lib/beanrow/NAME, so keep it once there are some

# The bundled queue serves beanstalkd clients on 127.0.0.1:11300. To use your own server instead:
# queue: beanstalkd://127.0.0.1:11300

# control: {group: deploy} # lets that group's users run "beanrow restart"

defaults:
  user: nobody # yours might be www-data
  directory: /

pools:
  # Give it a job with: beanrow put hello world
  hello:
    command: sh -c 'echo "hello, $(cat)"'

  # laravel:
  #   command: php artisan queue:work --tries=3
  #   mode: laravel
  #   directory: /var/www/shop/current
  #   numprocs: 4
