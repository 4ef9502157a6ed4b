<?php

namespace App\Jobs;

class Numbered
{
    use \Illuminate\Queue\InteractsWithQueue;

    public $number;

    public function handle()
    {
        require_once getenv('SITE') . '/job.php';
        if (\Chaos\work($this->number, fn () => $this->attempts()) === 'retry') {
            throw new \RuntimeException('as planned');
        }
    }
}
