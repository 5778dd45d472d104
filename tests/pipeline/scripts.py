"""Pages in several languages and scripts."""

from fixtures import drawing

TEXTS = {
    "de": "Die größte Fähre überquert täglich den Fluss.|Öl und Äpfel müssen für die Prüfung gewogen werden.",
    "cs": "Příští týden přijede loď s dřevem a solí.|Děti čekají na nábřeží a počítají žluté čluny.",
    "ro": "Vaporul sosește în port cu făină și sare.|Copiii așteaptă pe țărm până când se înserează.",
    "zh": "港口办公室早上七点开门|两艘船在夜里运来了木材和盐",
    "ru": (
        "Портовая контора открылась в семь часов утра.|Две баржи пришли ночью с лесом и солью.|Никто не "
        "помнил такой холодной зимы."
    ),
    "el": "Το γραφείο του λιμανιού άνοιξε στις επτά το πρωί.|Δύο πλοία ήρθαν τη νύχτα με ξυλεία και αλάτι.",
    "ar": "فتح مكتب الميناء في الساعة السابعة صباحا|وصلت سفينتان في الليل محملتين بالخشب والملح",
    "ko": "항구 사무소는 아침 일곱 시에 문을 열었다|밤사이 두 척의 배가 목재와 소금을 싣고 왔다",
    "vi": "Văn phòng cảng mở cửa lúc bảy giờ sáng.|Hai chiếc sà lan đã đến trong đêm với gỗ và muối.",
}


def lines_of(language):
    return TEXTS[language].split("|")


def scan_of(lines):
    page = drawing.new_pdf(440, 40 + 24 * len(lines))[0]
    page.insert_htmlbox((20, 20, 430, 900), "<br>".join(lines), css="* {font: 13px/1.8 sans-serif}")
    return drawing.scan(page, 220)
