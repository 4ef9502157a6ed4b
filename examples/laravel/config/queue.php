<?php

declare(strict_types=1);

return [
    'default' => env('QUEUE_CONNECTION', 'beanstalkd'),
    'connections' => [
        'beanstalkd' => [
            'driver' => 'beanstalkd',
            'host' => env('BEANSTALKD_HOST', 'localhost'),
            'port' => (int) env('BEANSTALKD_PORT', 11300),
            'queue' => 'default',
            'retry_after' => (int) env('QUEUE_RETRY_AFTER', 90),
        ],
        'redis' => [
            'driver' => 'redis',
            'connection' => 'default',
            'queue' => 'default',
            'retry_after' => (int) env('QUEUE_RETRY_AFTER', 90),
        ],
        'database' => ['driver' => 'database', 'table' => 'jobs', 'queue' => 'default'],
    ],
    'failed' => [
        'driver' => env('QUEUE_FAILED_DRIVER', 'database-uuids'),
        'database' => 'sqlite',
        'table' => 'failed_jobs',
    ],
    'batching' => ['database' => 'sqlite', 'table' => 'job_batches'],
];
