<?php

declare(strict_types=1);

namespace Beanrow\Laravel;

use DomainException;
use Illuminate\Contracts\Container\Container;
use Illuminate\Contracts\Queue\Queue;
use Illuminate\Queue\BeanstalkdQueue;
use Illuminate\Queue\RedisQueue;
use Illuminate\Support\ConfigurationUrlParser;

/** The app's queue connection in beanrow's terms. Reading it connects to nothing. */
final class Connection
{
    public string $name;
    public Queue $queue;
    public int $retryAfter;

    /** It may hold a password. */
    public string $url;

    /** @var array<string, string> the app's name for each tube, earlier ones first */
    public array $queues = [];

    private bool $cluster = false;

    /** @throws DomainException if beanrow cannot hold the connection's jobs */
    public function __construct(Container $app, ?string $name, ?string $queues)
    {
        $this->name = $name ?: $app['config']['queue.default'];
        $config = $app['config']["queue.connections.$this->name"];
        if (!isset($config['driver'])) {
            throw new DomainException("config/queue.php has no connection \"$this->name\"");
        }
        if (!in_array($config['driver'], ['beanstalkd', 'redis'], true)) {
            throw $this->refusal("uses the {$config['driver']} driver, and laravel mode needs beanstalkd or redis");
        }
        $this->queue = $app['queue']->connection($this->name);
        $this->retryAfter = max(1, (int) ($config['retry_after'] ?? 60));
        if ($this->queue instanceof BeanstalkdQueue) {
            $this->url = strpos($config['host'], 'unix://') === 0
                ? "beanstalkd+{$config['host']}"
                : 'beanstalkd://' . self::address($config, 11300);
        } elseif ($this->queue instanceof RedisQueue) {
            $this->url = $this->redisUrl($app['config']['database.redis'], $config['connection'] ?? 'default');
        } else {
            throw $this->refusal('is served by ' . get_class($this->queue) . ', which beanrow does not know');
        }
        foreach (explode(',', $queues ?: $config['queue'] ?? 'default') as $queue) {
            $this->queues[$this->tubeOf($queue)] = $queue;
        }
    }

    private function refusal(string $why): DomainException
    {
        return new DomainException("the queue connection \"$this->name\" $why; give this pool \"mode: daemon\"");
    }

    private function tubeOf(string $queue): string
    {
        $tube = $this->queue->getQueue($queue);
        if (!$this->queue instanceof RedisQueue) {
            return $tube;
        }
        $tube = substr($tube, strlen('queues:'));
        // Laravel 13.5 began to add the braces that keep a queue's keys on one node.
        $braces = $this->cluster && method_exists($this->queue, 'getQueueRedisKey');
        return $braces && !preg_match('/^[^{]*\{[^}]+}/', $tube) ? '{' . $tube . '}' : $tube;
    }

    /** @param array<string, mixed> $redis config/database.php's section */
    private function redisUrl(array $redis, string $name): string
    {
        $client = $redis['client'] ?? 'phpredis';
        if (!in_array($client, ['phpredis', 'predis'], true)) {
            throw $this->refusal("uses the Redis client \"$client\", whose settings beanrow does not know");
        }
        $this->cluster = !isset($redis[$name]);
        $own = $redis[$name] ?? $redis['clusters'][$name] ?? null;
        if ($own === null) {
            throw new DomainException("config/database.php has no Redis connection \"$name\"");
        }
        $own = is_array($own) ? $own : ['url' => $own];
        $shared = $this->cluster ? $redis['clusters']['options'] ?? [] : [];
        $options = array_merge($redis['options'] ?? [], $shared, $own['options'] ?? []);
        $servers = array_map([self::class, 'server'], array_filter($own, 'is_int', ARRAY_FILTER_USE_KEY) ?: [$own]);
        $first = reset($servers);
        $parameters = $options['parameters'][$name] ?? $options['parameters'] ?? [];
        $settings = $options + $first + $parameters;
        $query = ['layout' => 'laravel', 'lease' => $this->retryAfter];
        $query['prefix'] = $own['prefix'] ?? $settings['prefix'] ?? null;
        $place = implode(',', array_map(fn (array $server): string => self::address($server, 6379), $servers));

        if (($options['replication'] ?? null) === 'sentinel') {
            [$kind, $place] = ['+sentinel', "$place/" . rawurlencode($options['service'] ?? 'mymaster')];
            $query['sentinel_user'] = $first['username'] ?? null;
            $query['sentinel_password'] = $first['password'] ?? null;
            $settings = $parameters;
        } elseif ($this->cluster && ($client === 'phpredis' || ($options['cluster'] ?? null) === 'redis')) {
            $kind = '+cluster';
            unset($settings['database']);
        } elseif (count($servers) > 1) {
            throw $this->refusal('has Predis spread its keys or its reads over several servers');
        } elseif (isset($first['path']) && $first['scheme'] === 'unix') {
            [$kind, $place] = ['+unix', str_replace('%2F', '/', rawurlencode($first['path']))];
        } else {
            $kind = '';
        }
        $query['db'] = (int) ($settings['database'] ?? 0) ?: null;
        $tls = in_array($first['scheme'], ['tls', 'ssl', 'rediss'], true) || $this->cluster && self::ssl($settings);
        $query = array_filter($query + ($tls ? self::tlsOptions(self::ssl($settings)) : []), 'is_scalar');
        return ($tls ? 'rediss' : 'redis') . "$kind://" . self::user($settings) . "$place?" . http_build_query(
            $query,
            '',
            '&'
        );
    }

    /**
     * @param string|array<string, mixed> $config
     * @return array<string, mixed> with a scheme, and a host that has none
     */
    private static function server($config): array
    {
        $server = (new ConfigurationUrlParser())->parseConfiguration($config);
        $server = array_filter($server, fn ($value): bool => $value !== null && $value !== '');
        $server['scheme'] = strtolower($server['driver'] ?? '') === 'tls' ? 'tls' : $server['scheme'] ?? 'tcp';
        if (preg_match('~^(\w+)://(.*)~', $server['host'] ?? '', $parts)) {
            [, $server['scheme'], $server['host']] = $parts;
        }
        if (strpos($server['host'] ?? '', '/') === 0) {
            [$server['scheme'], $server['path']] = ['unix', $server['host']];
        }
        return $server;
    }

    /** @param array<string, mixed> $server */
    private static function address(array $server, int $usualPort): string
    {
        $host = trim($server['host'] ?? '127.0.0.1', '[]');
        return (strpos($host, ':') === false ? $host : "[$host]") . ':' . ((int) ($server['port'] ?? 0) ?: $usualPort);
    }

    /** @param array<string, mixed> $settings */
    private static function user(array $settings): string
    {
        $secret = array_values((array) ($settings['password'] ?? []));
        $password = (string) array_pop($secret);
        $user = (string) ($secret[0] ?? $settings['username'] ?? '');
        return $password === '' ? '' : rawurlencode($user) . ':' . rawurlencode($password) . '@';
    }

    /**
     * @param array<string, mixed> $settings
     * @return array<string, mixed> PHP's SSL context options, wherever the client takes them
     */
    private static function ssl(array $settings): array
    {
        $context = $settings['context'] ?? [];
        return $context['stream'] ?? $context['ssl'] ?? $settings['ssl'] ?? $context;
    }

    /**
     * @param array<string, mixed> $ssl
     * @return array<string, ?string>
     */
    private static function tlsOptions(array $ssl): array
    {
        $path = fn (string $key): ?string => empty($ssl[$key]) ? null : (realpath($ssl[$key]) ?: $ssl[$key]);
        return [
            'ca' => $path('cafile'),
            'cert' => $path('local_cert'),
            'key' => $path('local_pk'),
            'server_name' => $ssl['peer_name'] ?? null,
            'verify' => ($ssl['verify_peer'] ?? true) ? null : 'false',
        ];
    }
}
