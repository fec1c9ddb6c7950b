-- The rows of a database that reviewstream 0.1.0 filled, set up and refreshed, and then wrote to.
INSERT INTO public.reviewstream_alembic_version VALUES
	('0001');
INSERT INTO public.stored_reviews VALUES
	(1767268800000000, 1767268800000000, 0, '2027-01-02 10:22:01.585187+00', '2026-01-01 12:00:00+00', NULL, 1, 0.9, 0, 0, false, false, 'released', '0', 'reviews', 'app', 'ok', 'negative', 'bugs', 'old', NULL, '[{"score": 0.75, "topic": "bugs", "sentiment": "negative"}]', NULL, NULL, 'Crashes on login.', NULL),
	(1767240000000000, 1767240000000000, 0, '2027-01-02 10:22:01.585187+00', '2026-01-01 04:00:00+00', NULL, 2, 0.9, 0, 0, false, false, 'released', '1', 'reviews', 'app', 'ok', 'positive', 'price', 'old', NULL, '[{"score": 0.75, "topic": "price", "sentiment": "positive"}]', NULL, NULL, 'Fair price.', NULL),
	(1767182400000000, 1767182400000000, 0, '2027-01-02 10:22:01.585187+00', '2025-12-31 12:00:00+00', NULL, 4, 0.9, 0, 0, false, false, 'released', '3', 'reviews', 'app', 'ok', 'positive', 'price', 'old', NULL, '[{"score": 0.75, "topic": "price", "sentiment": "positive"}]', NULL, NULL, 'Fair price.', NULL),
	(1767153600000000, 1767153600000000, 0, '2027-01-02 10:22:01.585187+00', '2025-12-31 04:00:00+00', NULL, 5, 0.9, 0, 0, false, false, 'released', '4', 'reviews', 'app', 'ok', 'negative', 'bugs', 'old', NULL, '[{"score": 0.75, "topic": "bugs", "sentiment": "negative"}]', NULL, NULL, 'Crashes on login.', NULL),
	(1767211200000000, 1767211200000000, 0, '2027-01-02 10:22:01.585187+00', '2025-12-31 20:00:00+00', '2027-01-02 10:22:01.585187+00', 3, 0.9, 0, 0, false, false, 'released', '2', 'reviews', 'app', 'ok', 'negative', 'bugs', 'old', 'neutral', '[{"score": 0.75, "topic": "bugs", "sentiment": "negative"}]', NULL, NULL, 'Crashes on login.', NULL),
	(1767268800000001, 1767268800000001, 0, '2027-01-02 10:22:01.726847+00', NULL, NULL, NULL, NULL, 0, 0, true, NULL, 'released', '5', 'reviews', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(1767268799999995, 1767268799999995, 0, '2027-01-02 10:22:01.726847+00', '2026-01-01 11:59:59.999995+00', NULL, NULL, 0.9, 0, 0, false, false, 'released', 'late', 'reviews', NULL, 'ok', 'negative', 'bugs', 'old', NULL, '[{"score": 0.75, "topic": "bugs", "sentiment": "negative"}, {"score": 0.75, "topic": "price", "sentiment": "negative"}]', NULL, NULL, 'It crashed twice.', NULL);
INSERT INTO public.summary_changes VALUES
	('{"2025-12-30 20:00:00+00"}'),
	('{"2026-01-01 11:00:00+00"}');
INSERT INTO public.summary_counts VALUES
	('01:00:00', '2026-01-01 12:00:00+00', 'released', NULL, '', 1, 1, 0, 0, 0, 1, 1),
	('01:00:00', '2026-01-01 12:00:00+00', 'released', NULL, 'bugs', 1, 1, 0, 0, 0, 1, 1),
	('01:00:00', '2026-01-01 04:00:00+00', 'released', NULL, '', 1, 0, 0, 1, 0, 1, 2),
	('01:00:00', '2026-01-01 04:00:00+00', 'released', NULL, 'price', 1, 0, 0, 1, 0, 1, 2),
	('24:00:00', '2026-01-01 00:00:00+00', 'released', 'app', '', 2, 1, 0, 1, 0, 2, 3),
	('24:00:00', '2026-01-01 00:00:00+00', 'released', 'app', 'bugs', 1, 1, 0, 0, 0, 1, 1),
	('24:00:00', '2026-01-01 00:00:00+00', 'released', 'app', 'price', 1, 0, 0, 1, 0, 1, 2),
	('01:00:00', '2025-12-31 20:00:00+00', 'released', NULL, '', 1, 0, 1, 0, 0, 1, 3),
	('01:00:00', '2025-12-31 20:00:00+00', 'released', NULL, 'bugs', 1, 0, 1, 0, 0, 1, 3),
	('01:00:00', '2025-12-31 12:00:00+00', 'released', NULL, '', 1, 0, 0, 1, 0, 1, 4),
	('01:00:00', '2025-12-31 12:00:00+00', 'released', NULL, 'price', 1, 0, 0, 1, 0, 1, 4),
	('01:00:00', '2025-12-31 04:00:00+00', 'released', NULL, '', 1, 1, 0, 0, 0, 1, 5),
	('01:00:00', '2025-12-31 04:00:00+00', 'released', NULL, 'bugs', 1, 1, 0, 0, 0, 1, 5),
	('24:00:00', '2025-12-31 00:00:00+00', 'released', 'app', '', 3, 1, 1, 1, 0, 3, 12),
	('24:00:00', '2025-12-31 00:00:00+00', 'released', 'app', 'bugs', 2, 1, 1, 0, 0, 2, 8),
	('24:00:00', '2025-12-31 00:00:00+00', 'released', 'app', 'price', 1, 0, 0, 1, 0, 1, 4),
	('01:00:00', '2025-12-30 20:00:00+00', 'released', NULL, '', 1, 0, 0, 1, 0, 1, 1),
	('01:00:00', '2025-12-30 20:00:00+00', 'released', NULL, 'price', 1, 0, 0, 1, 0, 1, 1),
	('24:00:00', '2025-12-30 00:00:00+00', 'released', 'app', '', 1, 0, 0, 1, 0, 1, 1),
	('24:00:00', '2025-12-30 00:00:00+00', 'released', 'app', 'price', 1, 0, 0, 1, 0, 1, 1);
