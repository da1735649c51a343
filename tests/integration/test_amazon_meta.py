"""SNAP's product file as four tables."""

import gzip

import pytest

pytestmark = pytest.mark.engine

HEAD = "# Products\nTotal items: 2\n\n"
GONE = "Id:   0\nASIN: 0000000007\n  discontinued product\n\n"
PRODUCT = """Id:   {id}
ASIN: 0000000042
  title: Id: "Salt", a history
  group: Video Games
  salesrank: -1
  similar: 2  0000000007  B000000001
  categories: 2
   |Books[1]|Maps [old][22]|[333]
   |Books[1]
  reviews: total: 9  downloaded: 2  avg rating: 4.5
    2000-7-8  cutomer: AREADER1  rating: 5  votes:  10  helpful:   9
    2004-2-29  cutomer:  AREADER2  rating: 4  votes:   0  helpful:   0

"""
FILE = HEAD + GONE + PRODUCT.format(id=1)
TABLES = {
    "product": "id,asin,title,group,salesrank,average_rating,downloaded\n0,0000000007,,,,,\n"
    '1,0000000042,"Id: ""Salt"", a history",Video Games,-1,4.5,2\n',
    "similar": "product_id,similar_product_id\n0000000042,0000000007\n0000000042,B000000001\n",
    "category": "category_name,category_code,product_id\n"
    "Books,1,0000000042\nMaps [old],22,0000000042\n,333,0000000042\nBooks,1,0000000042\n",
    "review": "customer_id,product_id,rating,votes,helpful,date\n"
    "AREADER1,0000000042,5,10,9,2000-07-08\nAREADER2,0000000042,4,0,0,2004-02-29\n",
}


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize(
    "files",
    [
        {"shop.txt": FILE},
        {"shop": FILE.removeprefix(HEAD).rstrip()},
        {"shop.txt.gz": gzip.compress(FILE.replace("\n", "\r\n").encode())},
    ],
    ids=["plain", "bare", "gzip and CRLF"],
)
def test_each_table_is_found_by_content(run, files, table):
    assert run(f"SELECT * FROM shop.{table}", files) == TABLES[table]


def test_columns_have_their_stated_types(run):
    spec = {"name": "v.jsonl", "sql": "SELECT id, asin, salesrank, average_rating FROM product WHERE id = 1"}
    files = {"shop.txt": FILE.replace("0000000042", "1234567890").replace("0000000007", "1234567891")}
    assert run(spec, files) == '{"id":1,"asin":"1234567890","salesrank":-1,"average_rating":4.5}\n'


@pytest.mark.parametrize("threads", [1, 4])
def test_many_products_stay_in_file_order(run, threads):
    files = {"shop.txt": HEAD + "".join(PRODUCT.format(id=number) for number in range(3000))}
    assert run("SELECT id FROM product", files, threads=threads).split() == ["id", *map(str, range(3000))]


@pytest.mark.parametrize(
    "old, new, line, cause",
    [
        (b"group:", b"genre:", 4, "group:"),
        (b"similar: 2", b"similar: 3", 6, "an id"),
        (b"|[333]", b"|Atlases", 8, "name[code]"),
        (b"2004-2-29", b"2003-2-29", 12, "date"),
        (b"downloaded: 2", b"downloaded: 1", 12, "Id:"),
        (b"Salt", b"S\xe4lt", 3, "UTF-8"),
    ],
)
def test_a_bad_line_fails_every_table_with_its_number(mount, old, new, line, cause):
    good = PRODUCT.format(id=1).encode()
    mnt = mount({"shop.txt": HEAD.encode() + good * 1000 + good.replace(old, new) + good})
    mnt.submit("CREATE VIEW v AS SELECT * FROM similar;")
    error = mnt.failure("v.csv")
    assert error["line"] == 3 + 13 * 1000 + line and cause in error["message"]


def test_a_file_that_ends_inside_a_product_is_cut_off(run):
    assert "cut off" in run.error("SELECT * FROM product", {"shop.txt": FILE[: FILE.index("    2004")]})


def test_a_bad_product_is_set_aside_whole(run):
    files = {"shop.txt": HEAD + PRODUCT.format(id=2).replace("helpful:   0", "") + PRODUCT.format(id=1)}
    assert run({"name": "v", "sql": "SELECT * FROM review", "on_error": "skip"}, files) == TABLES["review"]
