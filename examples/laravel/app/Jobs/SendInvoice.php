<?php

declare(strict_types=1);

namespace App\Jobs;

use Illuminate\Bus\Queueable;
use Illuminate\Contracts\Queue\ShouldQueue;
use Illuminate\Foundation\Bus\Dispatchable;
use Illuminate\Queue\InteractsWithQueue;
use InvalidArgumentException;

/** An ordinary job, which knows nothing of beanrow. */
final class SendInvoice implements ShouldQueue
{
    use Dispatchable;
    use InteractsWithQueue;
    use Queueable;

    public int $tries = 3;
    public int $timeout = 30;

    /** @var list<int> */
    public array $backoff = [1, 2];

    public function __construct(private string $address)
    {
    }

    public function handle(): void
    {
        if (!str_contains($this->address, '@')) {
            throw new InvalidArgumentException("$this->address is not a mail address");
        }
        echo "sent an invoice to $this->address\n";
    }
}
