import { useLayoutEffect, useState } from "preact/hooks";

/**
 * A value outside any component, which components can follow.
 * @template T
 */
export class Store {
  /** @type {Set<(value: T) => void>} */
  #followers = new Set();

  /** @param {T} value */
  constructor(value) {
    this.value = value;
  }

  /** @param {T} value */
  set(value) {
    this.value = value;
    this.#followers.forEach((follower) => follower(value));
  }

  /** A hook: renders the component again at each change. */
  use() {
    const [, follow] = useState(this.value);
    useLayoutEffect(() => {
      this.#followers.add(follow);
      follow(this.value);
      return () => this.#followers.delete(follow);
    }, []);
    return this.value;
  }
}
