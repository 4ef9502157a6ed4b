<?php

// A plain pheanstalk 4 producer: it cannot tell the bundled queue from beanstalkd.
// Usage: [QUEUE=host:port] php producer.php [COUNT]

declare(strict_types=1);

require 'Pheanstalk/autoload.php'; // Debian's php-pda-pheanstalk; with Composer, vendor/autoload.php

[$host, $port] = explode(':', getenv('QUEUE') ?: '127.0.0.1:11300');
$queue = Pheanstalk\Pheanstalk::create($host, (int) $port)->useTube('welcome');

$count = (int) ($argv[1] ?? 1);
for ($n = 1; $n <= $count; $n++) {
    $queue->put(json_encode(['email' => "user$n@example.com"], JSON_THROW_ON_ERROR));
}
echo "Jobs put: $count\n";
