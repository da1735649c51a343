CREATE TABLE orders (id INTEGER PRIMARY KEY, customer TEXT, total REAL);
INSERT INTO orders VALUES (1, 'acme', 120.5), (2, 'bolt', 80.25), (3, 'core', 19.5);
