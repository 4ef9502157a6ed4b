<?php

// The job that both sides run: it notes the body's number and the time, and saves its notes at the end.

declare(strict_types=1);

namespace Bench;

final class Tally
{
    /** @var list<int> */
    public array $numbers = [];

    /** @var list<float> */
    public array $times = [];

    public function __construct()
    {
        ini_set('memory_limit', '-1');
        touch('booted.' . getmypid());
    }

    public function note(string $body): void
    {
        $this->numbers[] = (int) substr($body, 0, 8); // PHP would read all the padding too
        $this->times[] = microtime(true);
    }

    public function save(): void
    {
        file_put_contents('notes.' . getmypid(), json_encode($this));
    }
}
