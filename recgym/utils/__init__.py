"""Small tools that every layer uses: caching, keyed chance, argument checks, intervals and progress."""
