<?php

// What the shop's web requests put. Usage: [QUEUE=host:port] php producer.php

declare(strict_types=1);

require 'Pheanstalk/autoload.php'; // Debian's php-pda-pheanstalk; with Composer, vendor/autoload.php

[$host, $port] = explode(':', getenv('QUEUE') ?: '127.0.0.1:11300');
$queue = Pheanstalk\Pheanstalk::create($host, (int) $port);

$put = function (string $tube, array $task, int $priority = 1024, int $delay = 0) use ($queue): void {
    $job = $queue->useTube($tube)->put(json_encode($task, JSON_THROW_ON_ERROR), $priority, $delay);
    echo "Put job {$job->getId()} into $tube\n";
};

$put('emails', ['to' => 'buyer@example.com', 'subject' => 'Your order']);
$put('emails', ['to' => 'buyer@example.com', 'subject' => 'Reset your password'], priority: 0);
$put('emails', ['to' => 'buyer@example.com', 'subject' => 'How was it?'], delay: 10);
$put('emails', ['to' => 'buyer@example.invalid', 'subject' => 'Your invoice']);
$put('images', ['file' => 'teapot.jpg']);
$put('reports', ['report' => 'sales']);
